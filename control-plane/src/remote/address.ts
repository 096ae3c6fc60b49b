import { randomUUIDv7 } from 'node:crypto';
import { endpointOf, isReservedHeader, loadTenantPolicy } from '@fusegate/platform/egress';
import { sealAddress, type Address } from '@fusegate/platform/remote';
import type { Remote } from '@fusegate/prisma';
import * as z from 'zod';
import { requireAllowedUrl } from '../api/allowed-url.ts';
import type { Deps } from '../deps.ts';

const MAX_HEADERS = 20;
const PROTOCOL_HEADER = /^(?:mcp-.*|last-event-id|traceparent|content-encoding)$/i;

const urlSchema = z
  .string()
  .trim()
  .max(2048)
  .refine(
    (text) => /^https?:$/.test(URL.parse(text)?.protocol ?? ''),
    'must be the full endpoint, such as https://example.com/mcp',
  )
  .refine(
    (text) => !URL.parse(text)?.username && !URL.parse(text)?.password,
    'must hold no credentials; send them in "headers"',
  )
  .describe("The outside server's MCP endpoint (Streamable HTTP)");

const headersSchema = z
  .record(
    z.string().max(100),
    // A pasted value often ends in a line break, which no header can carry.
    z
      .string()
      .trim()
      .regex(/^[ -~]{1,8192}$/, 'must be 1 to 8192 printable ASCII characters'),
  )
  .superRefine((headers, context) => {
    const names = Object.keys(headers);
    const refuse = (message: string): void => context.addIssue({ code: 'custom', message });
    if (names.length > MAX_HEADERS) return refuse(`must be at most ${MAX_HEADERS}`);
    if (names.some((name) => !/^[\w-]+$/.test(name))) return refuse('names must be letters, digits, "-" or "_"');
    if (new Set(names.map((name) => name.toLowerCase())).size < names.length) refuse('must name each header once');
    const own = names.find((name) => isReservedHeader(name) || PROTOCOL_HEADER.test(name));
    if (own) refuse(`${own} is set by the gateway itself`);
  })
  .describe('Sent with every request to it. The values are write-only');

export const remoteBodySchema = z.strictObject({ url: urlSchema, headers: headersSchema.optional() });

export type RemoteBody = z.infer<typeof remoteBodySchema>;

export async function checkAddress({ db, egress }: Deps, tenantId: string, body: RemoteBody): Promise<Address> {
  const url = new URL(body.url);
  await requireAllowedUrl(egress, await loadTenantPolicy(db, tenantId), endpointOf(url));
  const headers = Object.entries(body.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
  return { url: url.origin + url.pathname + url.search, headers: Object.fromEntries(headers) };
}

export function toColumns(
  { keyring }: Deps,
  place: { tenantId: string; serverId: string },
  address: Address,
): Pick<Remote, 'version' | 'url' | 'headerNames' | 'ciphertext'> {
  const { origin, pathname } = new URL(address.url);
  return {
    version: randomUUIDv7(),
    url: origin + pathname,
    headerNames: Object.keys(address.headers),
    ciphertext: sealAddress(keyring, place, address),
  };
}
