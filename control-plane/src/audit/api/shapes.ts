import type { FastifyRequest } from 'fastify';
import * as z from 'zod';
import type { Actor } from '../../access/actor.ts';

/** A way to a log: a tenant's own, or the operator's to any. The same routes hang from each. */
export interface Door {
  path: string;
  params: z.ZodObject;
  readNeeds: 'viewer' | 'operator';
  changeNeeds: 'owner' | 'operator';
  open(request: FastifyRequest): Promise<{ actor: Actor; tenantId: string }>;
}

const momentSchema = z
  .union([z.iso.datetime({ offset: true }), z.iso.date()], 'must be like 2027-01-31 or 2027-01-31T09:30:00Z')
  .transform((text) => new Date(text))
  .refine((date) => date.getTime() >= 0 && date.getUTCFullYear() <= 9999, 'must be from 1970 to 9999');

export const periodQuery = z
  .strictObject({
    since: momentSchema.optional().describe('Included. A date alone means its start in UTC'),
    until: momentSchema.optional().describe('Not included'),
  })
  .refine(({ since, until }) => !since || !until || since < until, 'since must be before until');

const text = z.string().min(1).max(2000).optional();
const id = z.uuid().toLowerCase().optional();

export const filterQuery = periodQuery.safeExtend({
  type: text.describe('Such as `tool.call`'),
  serverId: id,
  tool: text.describe('As `tools/list` spells it'),
  principalId: text,
  tokenId: text.describe('What a token or an OAuth connection did, and what was done to it'),
  address: text,
  outcome: text,
  callId: id,
});

export const seqPaging = {
  limit: z.coerce.number().int().min(1).max(1000).default(50),
  cursor: z.coerce.number().int().min(1).optional(),
};

/** Describes an answer that is not JSON. */
export function fileOf(
  description: string,
  ...types: string[]
): { description: string; content: Record<string, { schema: z.ZodType }> } {
  return {
    description,
    content: Object.fromEntries(types.map((type) => [type, { schema: z.any().meta({ type: 'string' }) }])),
  };
}

export const eventSchema = z.looseObject({
  id: z.string(),
  seq: z.int(),
  time: z.string(),
  type: z.string(),
  tenantId: z.string(),
  hash: z.string(),
  serverId: z.string().optional(),
  principal: z.looseObject({ kind: z.string(), id: z.string().optional(), name: z.string().optional() }).optional(),
  callId: z.string().optional(),
  tool: z.string().optional(),
  members: z
    .array(z.object({ serverId: z.string(), tool: z.string() }))
    .optional()
    .describe('Of a call to a virtual server: the servers that it went on to. The last one ran it'),
  verb: z.string().optional(),
  deploymentId: z.string().optional(),
  address: z.string().optional(),
  outcome: z.string().optional(),
  refused: z.boolean().optional(),
  durationMs: z.number().optional(),
});

export const checkpointSchema = z.object({
  type: z.literal('checkpoint'),
  format: z.int(),
  tenantId: z.string(),
  size: z.int(),
  head: z.string(),
  time: z.string(),
  keyId: z.string(),
  signature: z.string(),
});
