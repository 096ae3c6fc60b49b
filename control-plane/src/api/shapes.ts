import { rateLimitSchema } from '@fusegate/platform';
import { Prisma } from '@fusegate/prisma';
import type {
  FastifyBaseLogger,
  FastifyInstance,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import * as z from 'zod';

export type Api = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;

export const NO_CONTENT = { 204: z.undefined() };

export const idSchema = z.uuid().toLowerCase();
export const tenantPath = z.object({ tenantId: z.uuid() });
export const serverPath = z.object({ serverId: z.uuid() });

/** Names reach terminals and logs, so they hold no control characters. */
export const nameSchema = z
  .string()
  .trim()
  .min(1)
  .max(100)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, 'must not hold control characters');

export const labelSchema = z
  .string()
  .min(1)
  .max(256)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, 'must not hold control characters');

export const httpUrlSchema = z
  .url({ protocol: /^https?$/, error: 'must be an https:// URL' })
  .regex(/^[!-~]{1,1000}$/, 'must be at most 1,000 ASCII characters');

/** A column that the API wrote through `schema`, and that Prisma types only as JSON. */
export function stored<Schema extends z.ZodType>(schema: Schema): z.ZodType<unknown, z.input<Schema> | null> {
  return schema.nullable();
}

export const storedRateLimit = stored(rateLimitSchema);

/** For Prisma, `undefined` leaves a JSON column as it is, and clearing one has its own word. */
export function toJsonColumn<Value>(value: Value | null | undefined): Value | typeof Prisma.DbNull | undefined {
  return value === null ? Prisma.DbNull : value;
}

export const timeSchema = z.codec(z.iso.datetime({ offset: true }), z.date(), {
  decode: (text) => new Date(text),
  encode: (date) => date.toISOString(),
});
