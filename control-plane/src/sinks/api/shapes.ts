import { SinkFormat, SinkKind } from '@fusegate/prisma';
import * as z from 'zod';
import { nameSchema, timeSchema } from '../../api/shapes.ts';

const urlSchema = z
  .string()
  .trim()
  .max(2000)
  .regex(/^[^\p{C}\s]+$/u, 'must be a URL, without spaces')
  .describe('The full endpoint. For syslog, tls://host:6514');

const tokenSchema = z
  .string()
  .trim()
  .max(4096)
  .regex(/^[ -~]+$/, 'must be printable ASCII on one line')
  .describe("Write-only. A webhook's is its signing secret, and is generated when left out");

export const newSinkSchema = z.strictObject({
  kind: z.enum(SinkKind),
  url: urlSchema,
  token: tokenSchema.optional(),
  name: nameSchema.optional(),
  format: z.enum(SinkFormat).default('fusegate'),
  from: timeSchema.optional().describe('Where in the log to begin. By default, at its start'),
});

export const changesSchema = z
  .strictObject({
    name: nameSchema,
    url: urlSchema.describe('Needs `token` again, if the sink has one'),
    token: tokenSchema.nullable(),
    format: z.enum(SinkFormat),
    enabled: z.boolean(),
  })
  .partial();

export const lagSchema = z.object({
  id: z.uuid(),
  tenantId: z.uuid(),
  name: z.string(),
  kind: z.enum(SinkKind),
  enabled: z.boolean(),
  isFailing: z.boolean(),
  lastError: z.string().nullable().describe('Kept after the sink has recovered'),
  lagEvents: z.int().describe('Sealed events that it has not been sent'),
  lagMs: z.int().describe('The age of the oldest of them'),
});

export const sinkSchema = lagSchema.extend({
  url: z.string(),
  format: z.enum(SinkFormat),
  hasToken: z.boolean(),
  deliveredSeq: z.int(),
  lastDeliveredAt: timeSchema.nullable(),
  lastErrorAt: timeSchema.nullable(),
  retryAt: timeSchema.nullable(),
  setAside: z.int().describe('Events that it refused for good'),
  createdAt: timeSchema,
});

export const createdSinkSchema = sinkSchema.extend({
  secret: z.string().optional().describe("A webhook's generated signing secret, shown once"),
});

export const testSchema = z.object({ ok: z.boolean(), error: z.string().nullable(), durationMs: z.int() });

export const setAsideSchema = z.object({
  id: z.uuid(),
  eventId: z.string().nullable().describe('Known when it is one event'),
  firstSeq: z.int(),
  lastSeq: z.int(),
  count: z.int().describe('How many of that range'),
  reason: z.string(),
  createdAt: timeSchema,
});
