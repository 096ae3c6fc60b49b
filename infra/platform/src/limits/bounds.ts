import * as z from 'zod';

const DAY_MS = 86_400_000;
/** Nobody knows when a running call will end, so this is the wait that a refused one is told. */
export const CONCURRENCY_WAIT_MS = 1000;

const limit = z.int().min(1).max(1_000_000_000);

export const rateLimitSchema = z.strictObject({
  limit,
  windowMs: z
    .int()
    .min(1)
    .max(31 * DAY_MS),
});
export const quotaSchema = z.strictObject({ limit, period: z.enum(['day', 'month']).describe('Of the UTC calendar') });
export const concurrencySchema = z.strictObject({ concurrent: z.int().min(1).max(100_000) });

type Rate = z.infer<typeof rateLimitSchema>;
type Quota = z.infer<typeof quotaSchema>;
export type Bound = Rate | Quota | z.infer<typeof concurrencySchema>;

export interface Window {
  /** Tells its counters from others of the same limit. */
  name: string;
  windowMs: number;
  /** The start of a quota's period. */
  startMs: number | undefined;
}

export function windowOf(bound: Rate | Quota, nowMs: number): Window {
  if ('windowMs' in bound) return { name: String(bound.windowMs), windowMs: bound.windowMs, startMs: undefined };
  const now = new Date(nowMs);
  const [year, month, day] = [now.getUTCFullYear(), now.getUTCMonth(), now.getUTCDate()];
  const startMs = Date.UTC(year, month, bound.period === 'day' ? day : 1);
  const endMs = bound.period === 'day' ? startMs + DAY_MS : Date.UTC(year, month + 1);
  return { name: `${bound.period}:${startMs}`, windowMs: endMs - startMs, startMs };
}
