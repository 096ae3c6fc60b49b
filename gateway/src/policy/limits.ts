import { hash } from 'node:crypto';
import {
  compilePatterns,
  rateLimitSchema,
  unavailable,
  type Limit,
  type Policy,
  type Refusal,
} from '@fusegate/platform';
import { Fault } from '@fusegate/sdk/contracts';
import type { Offer } from '../catalog.ts';

/** The limits that one principal's calls of one offer must pass. */
export type LimitsFor = (principalId: string, offer: Offer) => Limit[];

/** The limit stored on a token, server or tenant, as a list of none or one. */
export function readLimit(scope: Limit['scope'], row: { id: string; rateLimit: unknown }): Limit[] {
  return row.rateLimit === null ? [] : [{ scope, id: row.id, ...rateLimitSchema.parse(row.rateLimit) }];
}

function sizeOf(limit: Limit): number {
  return 'limit' in limit ? limit.limit : limit.concurrent;
}

/** Limits that share their counters would each count a call, so only the lowest of them is kept. */
export function withoutTwins(limits: Limit[]): Limit[] {
  const lowestLast = limits.toSorted((a, b) => sizeOf(b) - sizeOf(a));
  return [...new Map(lowestLast.map((limit) => [JSON.stringify(limit, ['id', 'windowMs', 'period']), limit])).values()];
}

/** A limit's counters are named by what it counts and not by its size, so raising a quota does not reset it. */
export function compileLimits(serverId: string, rules: Policy['limits']): LimitsFor {
  const compiled = rules.map(({ per, tools, ...bound }) => ({
    per,
    tools,
    bound,
    matches: tools && compilePatterns(tools),
  }));
  return (principalId, offer) =>
    compiled
      .filter(({ matches }) => !matches || matches(offer))
      .map(({ per, tools, bound }) => ({
        ...bound,
        scope: tools ? 'tool' : per,
        id: hash(
          'sha256',
          JSON.stringify([serverId, per === 'principal' && principalId, tools?.toSorted()]),
          'base64url',
        ),
      }));
}

/** Completions come with each keystroke, so they spend no admin's limit and have one of their own. */
export function completionLimit(principalId: string): Limit {
  return { scope: 'principal', id: `completions:${principalId}`, limit: 600, windowMs: 60_000 };
}

function describe(limit: Limit): string {
  if ('concurrent' in limit) return `${limit.concurrent} calls at a time`;
  return `${limit.limit} calls ${'period' in limit ? `a ${limit.period}` : `in ${limit.windowMs / 1000} s`}`;
}

export function explainRefusal(refusal: Refusal): Fault {
  if (refusal.reason === 'backlog_full') return unavailable("This tenant's audit log has fallen behind.");
  const { limit, retryAfterMs } = refusal;
  const message = `This ${limit.scope} is limited to ${describe(limit)}. Wait ${Math.ceil(retryAfterMs / 1000)} seconds, then try again.`;
  return new Fault('rate_limited', message, { retryAfterMs });
}
