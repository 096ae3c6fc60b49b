import {
  hostPatternSchema,
  isConnectionString,
  isReservedHeader,
  matchesHost,
  parseConnectionString,
  type Seal,
} from '@fusegate/platform/egress';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';

/** It must fit a header, and be long enough to be recognised in a response. */
const SEALABLE = /^[ -~]{6,4096}$/;

export const secretBodySchema = z.strictObject({
  value: z
    .string()
    .min(1)
    .max(32_768)
    .refine((value) => value.isWellFormed(), 'must be valid Unicode'),
  hosts: z.array(hostPatternSchema).min(1).max(50).optional().describe('Seals the secret: it goes only to these hosts'),
  header: z
    .string()
    .regex(/^[\w-]{1,100}$/, "must be a header's name")
    .refine((name) => !isReservedHeader(name), 'must be a header that a connector can set')
    .optional()
    .describe('Where a sealed value is sent. Authorization, unless a query parameter is named'),
  query: z
    .string()
    .min(1)
    .max(100)
    .regex(/^[!-~]+$/, "must be a query parameter's name")
    .optional(),
});

function refuse(message: string): Fault {
  return new Fault('bad_request', message);
}

/** A connection string is always sealed, since a connector has no use for it but through the host. */
export function toStoredSecret(body: z.infer<typeof secretBodySchema>): { value: string; seal: Seal | null } {
  const { hosts, header, query } = body;
  // A pasted value often ends in a line break, which no header can carry.
  const value = body.value.trim();
  if (isConnectionString(value) && !header && !query) {
    const { host } = parseConnectionString(value);
    if (hosts && !matchesHost(hosts, host)) throw refuse("hosts: must include the connection string's own host");
    return { value, seal: { hosts: [host] } };
  }
  if (!hosts) {
    if (header || query) throw refuse('hosts: is needed to seal a secret to a header or query parameter');
    return { value: body.value, seal: null };
  }
  if (header && query) throw refuse('query: name either a header or a query parameter');
  if (!SEALABLE.test(value)) throw refuse('value: must be 6 to 4096 printable ASCII characters to be sealed');
  return { value, seal: query ? { hosts, query } : { hosts, header: header?.toLowerCase() ?? 'authorization' } };
}
