// An agent that is stuck sends one failing call again and again. Each node counts the calls that it serves.
import { Fault } from '@fusegate/sdk/contracts';
import { LRUCache } from 'lru-cache';

/** Failures further apart than this are no loop, and a refused call may run again this long after its last failure. */
export const PAUSE_MS = 30_000;

/** The most recent failing calls that are remembered for each principal. */
const MAX_CALLS_EACH = 16;

/** Two calls are the same when all of these are. `version` changes with the deployment and its secrets. */
export interface Attempt {
  version: string;
  principalId: string;
  name: string;
  argumentsDigest: string;
}

export interface RepeatGuard {
  check(attempt: Attempt, maxFailures: number): Fault | undefined;
  note(attempt: Attempt, hasFailed: boolean): void;
}

export function createRepeatGuard(now: () => number): RepeatGuard {
  // By principal first, so that the calls of one that has no failures build no key.
  const principals = new LRUCache<string, Map<string, { count: number; atMs: number }>>({ max: 5000 });
  const keyOf = ({ version, name, argumentsDigest }: Attempt): string => `${version} ${name} ${argumentsDigest}`;

  return {
    check(attempt, maxFailures) {
      const failed = principals.get(attempt.principalId)?.get(keyOf(attempt));
      const waitMs = failed && maxFailures > 0 && failed.count >= maxFailures ? failed.atMs + PAUSE_MS - now() : 0;
      if (waitMs <= 0) return undefined;
      const message =
        `This very call has failed ${failed?.count} times in a row, so it did not run again. ` +
        `Change its arguments or tell the user. It can be repeated in ${Math.ceil(waitMs / 1000)} seconds.`;
      return new Fault('repeated_failure', message);
    },

    note(attempt, hasFailed) {
      const { principalId } = attempt;
      const failures = principals.get(principalId);
      if (!hasFailed) {
        if (failures?.delete(keyOf(attempt)) && failures.size === 0) principals.delete(principalId);
        return;
      }
      const key = keyOf(attempt);
      const last = failures?.get(key);
      const count = last && now() - last.atMs < PAUSE_MS ? last.count + 1 : 1;
      const others = [...(failures ?? [])].filter(([other]) => other !== key).slice(1 - MAX_CALLS_EACH);
      principals.set(principalId, new Map([...others, [key, { count, atMs: now() }]]));
    },
  };
}
