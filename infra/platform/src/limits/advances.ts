// A round trip to Redis before each batch is a sixth of a busy gateway's work. So a gate that is busy and far from all
// its limits is given calls in advance: they are counted first, spent within ADVANCE_MS, and given back if they are not.
import type { Gate } from './admission.ts';

export const ADVANCE_MS = 100;
/** An advance is at most this share of the room that each limit has left, so near a limit there is none. */
export const ROOM_PER_ADVANCED_CALL = 100;
const MIN_CALLS = 16;
const MAX_CALLS = 2048;

export interface Advance {
  count: number;
  /** The time under which the store counted it. */
  stamp: number;
}

interface Account {
  /** Calls since it was opened. */
  seen: number;
  advance: Advance | undefined;
  spendByMs: number;
}

export interface Advances {
  /** Whether the call was admitted out of an advance. */
  spend(key: string): boolean;
  /** How many calls to ask for beyond a batch's own. */
  wanted(key: string): number;
  /** `askedAtMs` is by `performance.now()`. */
  keep(key: string, gate: Gate, advance: Advance, askedAtMs: number): void;
  /** Resolves once the store has answered for everything that is unspent. */
  giveAllBack(): Promise<unknown>;
}

export function createAdvances(giveBack: (gate: Gate, advance: Advance) => Promise<unknown>): Advances {
  const unsettled = new Map<Advance, Gate>();
  let accounts = new Map<string, Account>();
  let earlier = accounts;
  let turnsAtMs = 0;

  /** Only the gates of the last two periods are remembered. */
  function accountOf(key: string, nowMs: number): Account {
    if (nowMs >= turnsAtMs) {
      earlier = nowMs < turnsAtMs + ADVANCE_MS ? accounts : new Map();
      [accounts, turnsAtMs] = [new Map(), nowMs + ADVANCE_MS];
    }
    let account = accounts.get(key);
    if (!account) accounts.set(key, (account = { advance: undefined, spendByMs: 0, ...earlier.get(key), seen: 0 }));
    return account;
  }

  async function settle(advance: Advance, gate: Gate): Promise<void> {
    const unspent = { ...advance };
    advance.count = 0;
    unsettled.delete(advance);
    if (unspent.count > 0) await giveBack(gate, unspent);
  }

  return {
    giveAllBack: () => Promise.all([...unsettled].map(([advance, gate]) => settle(advance, gate))),

    spend(key) {
      const nowMs = performance.now();
      const account = accountOf(key, nowMs);
      account.seen++;
      if (!account.advance?.count || nowMs >= account.spendByMs) return false;
      account.advance.count--;
      return true;
    },

    wanted(key) {
      const seen = Math.max(accounts.get(key)?.seen ?? 0, earlier.get(key)?.seen ?? 0);
      return seen < MIN_CALLS ? 0 : Math.min(seen, MAX_CALLS);
    },

    keep(key, gate, advance, askedAtMs) {
      Object.assign(accountOf(key, performance.now()), { advance, spendByMs: askedAtMs + ADVANCE_MS });
      unsettled.set(advance, gate);
      setTimeout(() => void settle(advance, gate), ADVANCE_MS).unref();
    },
  };
}
