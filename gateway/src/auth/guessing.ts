// Throttles an address that keeps sending made-up credentials, without locking out the valid ones that share it.
// Those in the cache never come here. The rest wait for a short round, in which one query finds the ones that exist.
import { networkOf, unavailable } from '@fusegate/platform';
import type { Database } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { LRUCache } from 'lru-cache';

export const FREE_GUESSES = 30;
const WINDOW_MS = 60_000;
const ROUND_MS = 250;
/** In one round. A JWT that passes the screen still costs a signature check, on the thread that serves calls. */
export const MAX_WAITING_PER_SOURCE = { token: 1000, jwt: 25 };
const MAX_WAITING = 20_000;

/** A token is screened by its digest, and a JWT by the server that it was sent to. */
export type Lookup = { digest: string } | { serverId: string };

export interface GuessThrottle {
  /** Resolves with false when the lookup is known to find nothing. */
  screen(address: string, lookup: Lookup): Promise<boolean>;
  /** Counts a wrong credential. Gives the refusal for it, once its source is throttled. */
  countMiss(address: string): Fault | undefined;
}

interface Round {
  digests: string[];
  serverIds: string[];
  waiting: Map<string, number>;
  found: Promise<Set<string>>;
}

async function findExisting(db: Database, { digests, serverIds }: Omit<Round, 'found'>): Promise<Set<string>> {
  const rows = await db.unscoped.$queryRaw<{ key: string }[]>`
    SELECT digest AS key FROM tokens WHERE digest = ANY(${digests}::text[])
    UNION SELECT digest FROM oauth_records WHERE model = 'AccessToken' AND digest = ANY(${digests}::text[])
    UNION SELECT id::text FROM servers WHERE id = ANY(${serverIds}::uuid[])`.catch((error: unknown) => {
    throw unavailable('The database is not answering.', error);
  });
  return new Set(rows.map(({ key }) => key));
}

export function createGuessThrottle({ db, now }: { db: Database; now: () => number }): GuessThrottle {
  const misses = new LRUCache<string, { count: number; untilMs: number }>({ max: 100_000 });
  let round: Round | undefined;

  function missesOf(source: string): { count: number; untilMs: number } {
    const known = misses.get(source);
    return known && known.untilMs > now() ? known : { count: 0, untilMs: now() + WINDOW_MS };
  }

  function refusal(retryAfterMs: number): Fault {
    const wait = `wait ${Math.ceil(retryAfterMs / 1000)} seconds`;
    return new Fault('rate_limited', `Too many wrong tokens came from this address. Check yours, and ${wait}.`, {
      retryAfterMs,
    });
  }

  function beginRound(): Round {
    const lists = { digests: [], serverIds: [], waiting: new Map() };
    const found = new Promise((resolve) => setTimeout(resolve, ROUND_MS)).then(() => {
      round = undefined;
      return findExisting(db, lists);
    });
    return { ...lists, found };
  }

  return {
    async screen(address, lookup) {
      const source = networkOf(address);
      if (missesOf(source).count < FREE_GUESSES) return true;
      const { digests, serverIds, waiting, found } = (round ??= beginRound());
      const kind = 'digest' in lookup ? 'token' : 'jwt';
      const count = waiting.get(kind + source) ?? 0;
      if (count >= MAX_WAITING_PER_SOURCE[kind] || digests.length + serverIds.length >= MAX_WAITING)
        throw refusal(ROUND_MS);
      waiting.set(kind + source, count + 1);
      const [list, key] = 'digest' in lookup ? [digests, lookup.digest] : [serverIds, lookup.serverId];
      list.push(key);
      return (await found).has(key);
    },

    countMiss(address) {
      const source = networkOf(address);
      const { count, untilMs } = missesOf(source);
      misses.set(source, { count: count + 1, untilMs });
      return count < FREE_GUESSES ? undefined : refusal(untilMs - now());
    },
  };
}
