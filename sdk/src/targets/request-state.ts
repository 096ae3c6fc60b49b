// A call that asks for input leaves its state with the client, so what comes back is caller input. It is accepted only
// unchanged, unexpired, and for the principal and the tool, prompt or resource that it was made for.
import { createRequestStateCodec, INVALID_PARAMS, ProtocolError } from '@modelcontextprotocol/server';
import type { Call } from '../contracts/connector.ts';
import { findHost } from '../server/host.ts';

type Sealed = { state: string; boundTo: string };

let codec: ReturnType<typeof createRequestStateCodec<Sealed>> | undefined;

/** Made on first use, since some serverless runtimes offer no randomness while a module loads. */
function findCodec(): NonNullable<typeof codec> {
  codec ??= createRequestStateCodec<Sealed>({
    key: findHost()?.secret('MCPFUSION_STATE_KEY') || crypto.getRandomValues(new Uint8Array(32)),
  });
  return codec;
}

function bindingOf(server: string, { principal, method, params }: Call): string {
  return JSON.stringify([server, principal.tenantId, principal.id, method, params.name]);
}

export function sealState(state: string, server: string, call: Call): Promise<string> {
  return findCodec().mint({ state, boundTo: bindingOf(server, call) });
}

export async function openState(sent: unknown, server: string, call: Call): Promise<string> {
  // The codec reads its second argument only when it has a `bind` option, and this one has none.
  const sealed = await findCodec()
    .verify(String(sent), undefined as never)
    .catch(() => undefined);
  if (sealed?.boundTo === bindingOf(server, call)) return sealed.state;
  throw new ProtocolError(INVALID_PARAMS, 'Invalid or expired requestState. Make the call again from its start.');
}
