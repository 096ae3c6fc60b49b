import { principalKey, type HostServices } from '../contracts/connector.ts';
import { ToolError } from '../response/tool-error.ts';
import { channelOf, type BaseContext } from '../tool/context.ts';
import type { Arguments } from '../tool/validation.ts';
import { assertCount } from '../values.ts';
import { nameMiddleware, type BuiltIn } from './middleware.ts';

/** See {@link rateLimit}. */
export interface RateLimitOptions<Ctx> {
  windowMs: number;
  /** Calls allowed in any one window. */
  limit?: number;
  /** The same as `limit`. */
  max?: number;
  /** Whose calls count together. Each principal's, unless set. */
  keyFn?: (ctx: Ctx & BaseContext, args: Arguments) => string | number;
  /** Counts in place of the host. */
  store?: Pick<HostServices, 'admit'>;
}

/** Limiters are made in the same order on every node, so their numbers name the same counters. */
let limiters = 0;

/** Limits calls over a sliding window. A refused call is not counted. Tools that share one limiter share its budget. */
export function rateLimit<Ctx = unknown>(options: RateLimitOptions<Ctx>): BuiltIn<Ctx> {
  const { windowMs, keyFn, store, limit = options.max } = options;
  assertCount('rateLimit: limit', limit, 1);
  assertCount('rateLimit: windowMs', windowMs, 1);
  const prefix = `${++limiters}:${limit}/${windowMs}:`;

  return nameMiddleware<BuiltIn<Ctx>>(`rateLimit(${limit} per ${windowMs} ms)`, async (ctx, args, next) => {
    const who: unknown = keyFn ? keyFn(ctx, args) : principalKey(ctx.principal);
    // Otherwise every caller without a key would share the one budget of "undefined".
    if (typeof who !== 'string' && typeof who !== 'number') throw new TypeError('rateLimit: keyFn gave no key.');
    const request = { key: prefix + who, limit, windowMs };
    const refusal = await (store ? store.admit(request) : channelOf(ctx).ask('admit', request));
    if (!refusal) return next();
    return new ToolError('RATE_LIMITED', `The limit is ${limit} calls in ${windowMs / 1000} seconds.`)
      .suggest('Nothing was run. Wait, then try again.')
      .retryAfter(Math.max(1, Math.ceil(refusal.retryAfterMs / 1000)));
  });
}
