// A client decides how long its request stays open and how fast it reads, and so how long this node holds their bytes.
// Whatever is large is counted to its principal and tenant. What is small costs nothing here.
import { Fault } from '@fusegate/sdk/contracts';
import type { Agent } from '../auth/agent.ts';

const MIB = 1024 * 1024;

interface Holding {
  bytes: number;
  drop?(): void;
}

/** May be called more than once. */
export type LetGo = () => void;

class Ledger {
  readonly #accounts = new Map<string, { bytes: number; holdings: Set<Holding> }>();
  readonly #principalBytes: number;

  /** A tenant may hold twice as much as one of its principals. */
  constructor(principalBytes: number) {
    this.#principalBytes = principalBytes;
  }

  /** Throws when there is no room. */
  hold(agent: Agent, bytes: number): LetGo {
    if (this.#oldestInTheWay(agent, bytes)) {
      const message = 'Too many large requests are open, so nothing ran. Let some end, then try again.';
      throw new Fault('rate_limited', message, { retryAfterMs: 1000 });
    }
    return this.#add(agent, { bytes });
  }

  /** Makes room by dropping the oldest. `drop` must let go. */
  displace(agent: Agent, holding: Required<Holding>): LetGo {
    for (let oldest; (oldest = this.#oldestInTheWay(agent, holding.bytes));) oldest.drop?.();
    return this.#add(agent, holding);
  }

  #placesOf({ principal: { tenantId, id } }: Agent): [key: string, maxBytes: number][] {
    return [
      [`${tenantId} ${id}`, this.#principalBytes],
      [`${tenantId}`, 2 * this.#principalBytes],
    ];
  }

  #oldestInTheWay(agent: Agent, bytes: number): Holding | undefined {
    for (const [key, maxBytes] of this.#placesOf(agent)) {
      const account = this.#accounts.get(key);
      if (account && account.bytes + bytes > maxBytes) return account.holdings.values().next().value;
    }
    return undefined;
  }

  #add(agent: Agent, holding: Holding): LetGo {
    const keys = this.#placesOf(agent).map(([key]) => key);
    for (const key of keys) {
      const account = this.#accounts.get(key) ?? { bytes: 0, holdings: new Set() };
      account.bytes += holding.bytes;
      account.holdings.add(holding);
      this.#accounts.set(key, account);
    }
    return () => {
      for (const key of keys) {
        const account = this.#accounts.get(key);
        if (!account?.holdings.delete(holding)) continue;
        account.bytes -= holding.bytes;
        if (account.holdings.size === 0) this.#accounts.delete(key);
      }
    };
  }
}

export const openRequests = new Ledger(128 * MIB);
export const unreadReplies = new Ledger(128 * MIB);
/** For a second each. They travel to every node, on the connections that also carry admissions and revocations. */
export const relayedAnswers = new Ledger(8 * MIB);
