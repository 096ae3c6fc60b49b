// Stops calling a server that fails for everyone. One principal's failures never open it, since bad arguments can make
// any server fail. Each node judges by its own calls, and a new deployment or secret starts afresh.
import { Fault } from '@fusegate/sdk/contracts';
import { LRUCache } from 'lru-cache';

export const FAILURES_EACH = 5;
export const FAILING_PRINCIPALS = 2;
export const OPEN_MS = 5000;
const FORGET_MS = 60_000;
const MAX_PRINCIPALS = 1000;

interface Streak {
  /** Failures since the server's last success, by principal. */
  failures: Map<string, number>;
  failingPrincipals: number;
  lastFailedAtMs: number;
  openUntilMs: number;
}

export interface Breaker {
  /** A fault when the call must not run. After each pause one call is let through, to find out. */
  check(version: string): Fault | undefined;
  note(version: string, principalId: string, hasFailed: boolean): void;
}

export function createBreaker(now: () => number): Breaker {
  const streaks = new LRUCache<string, Streak>({ max: 5000 });

  function streakOf(version: string): Streak | undefined {
    const streak = streaks.size > 0 ? streaks.get(version) : undefined;
    return streak && now() - streak.lastFailedAtMs < FORGET_MS ? streak : undefined;
  }

  return {
    check(version) {
      const streak = streakOf(version);
      if (!streak || streak.failingPrincipals < FAILING_PRINCIPALS) return undefined;
      const retryAfterMs = streak.openUntilMs - now();
      if (retryAfterMs <= 0) return void (streak.openUntilMs = now() + OPEN_MS);
      const message = `This server is failing for all its callers, so nothing ran. Wait ${Math.ceil(retryAfterMs / 1000)} seconds, then try again.`;
      return new Fault('circuit_open', message, { retryAfterMs });
    },

    note(version, principalId, hasFailed) {
      if (!hasFailed) return void streaks.delete(version);
      const streak = streakOf(version) ?? {
        failures: new Map(),
        failingPrincipals: 0,
        lastFailedAtMs: 0,
        openUntilMs: 0,
      };
      streaks.set(version, streak);
      streak.lastFailedAtMs = now();
      const count = (streak.failures.get(principalId) ?? 0) + 1;
      if (count > 1 || streak.failures.size < MAX_PRINCIPALS) streak.failures.set(principalId, count);
      if (count === FAILURES_EACH && ++streak.failingPrincipals === FAILING_PRINCIPALS)
        streak.openUntilMs = now() + OPEN_MS;
    },
  };
}
