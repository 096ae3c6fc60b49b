import { rateLimitSchema, unavailable, type Limit, type Refusal } from '@fusegate/platform';
import { Fault } from '@fusegate/sdk/contracts';

/** The limit stored on a token, server or tenant, as a list of none or one. */
export function readLimit(scope: Limit['scope'], row: { id: string; rateLimit: unknown }): Limit[] {
  return row.rateLimit === null ? [] : [{ scope, id: row.id, ...rateLimitSchema.parse(row.rateLimit) }];
}

export function explainRefusal(refusal: Refusal): Fault {
  if (refusal.reason === 'backlog_full') return unavailable("This tenant's audit log has fallen behind.");
  const { limit, retryAfterMs } = refusal;
  const message =
    `This ${limit.scope} is limited to ${limit.limit} calls in ${limit.windowMs / 1000} s. ` +
    `Wait ${Math.ceil(retryAfterMs / 1000)} seconds, then try again.`;
  return new Fault('rate_limited', message, { retryAfterMs });
}
