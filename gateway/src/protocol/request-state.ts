// A connector's `requestState` makes a round trip through the client, so it travels encrypted, and opens only for the
// same server, principal and call, for a while.
import type { Keyring } from '@fusegate/platform';
import * as z from 'zod';
import type { Ask } from '../resolve.ts';
import type { Visit } from '../visit.ts';
import { runnerOf } from '../virtual/route.ts';

export const INPUT_WAIT_MS = 10 * 60_000;

const sealedSchema = z.tuple([z.number(), z.string()]);

interface StateDeps {
  keyring: Keyring;
  now: () => number;
}

function placeOf({ agent, server }: Visit, ask: Ask): Parameters<Keyring['encrypt']>[0] {
  return {
    tenantId: server.tenantId,
    serverId: server.id,
    name: `request state ${JSON.stringify([agent.principal.id, ask, runnerOf(server, ask).id])}`,
  };
}

export function sealState({ keyring, now }: StateDeps, visit: Visit, ask: Ask, state: string): string {
  const sealed = keyring.encrypt(placeOf(visit, ask), JSON.stringify([now() + INPUT_WAIT_MS, state]));
  return Buffer.from(sealed).toString('base64url');
}

/** Nothing when it was changed, has expired or belongs to another call. */
export function openState({ keyring, now }: StateDeps, visit: Visit, ask: Ask, sealed: unknown): string | undefined {
  try {
    const bytes = Buffer.from(z.string().parse(sealed), 'base64url');
    if (bytes.toString('base64url') !== sealed) return undefined;
    const [expiresAtMs, state] = sealedSchema.parse(JSON.parse(keyring.decrypt(placeOf(visit, ask), bytes)));
    return expiresAtMs > now() ? state : undefined;
  } catch {
    return undefined;
  }
}
