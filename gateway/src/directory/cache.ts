// Keeps database reads off the call path. A change is pushed as a notice; if the notice is lost, the entry is
// at most FRESH_MS old. While the database is down, known entries keep answering for OUTAGE_MS.
import { setTimeout as sleep } from 'node:timers/promises';
import { unavailable, type Log } from '@fusegate/platform';
import { LRUCache } from 'lru-cache';

export const FRESH_MS = 5000;
export const OUTAGE_MS = 15 * 60_000;
/** An entry in use is renewed from this age on, so that no call waits for it. */
const RENEW_AFTER_MS = FRESH_MS / 2;
/** A database that hangs is down too. This ends before the entry does, so that no call waits to find that out. */
const SLOW_MS = 2000;
/** Lookups under way at once. Past this, a flood of made-up tokens is refused rather than queued. */
const MAX_LOADING = 2000;

interface Entry<Value> {
  value: Value;
  loadedAtMs: number;
  /** When its last renewal failed. */
  failedAtMs?: number;
}

interface Reading<Value> {
  result: Promise<Value | undefined>;
  noticed: Set<string>;
  /** Resolves after SLOW_MS, for a key that has an entry to fall back on. */
  late: Promise<void> | undefined;
}

interface CacheOptions<Value> {
  maxEntries: number;
  /** For values whose size a tenant chooses. */
  room?: { maxBytes: number; weigh(value: Value): number };
  /** Resolves with nothing for an unknown key. That answer is not kept, so guesses evict nothing. */
  load(key: string, previous: Value | undefined): Promise<Value | undefined>;
  /** The ids whose notices outdate a value. */
  dependsOn(value: Value): string[];
  now: () => number;
  log: Log;
}

export interface Cache<Value> {
  /** The value, if it can be had without waiting. */
  peek(key: string): Value | undefined;
  load(key: string): Promise<Value | undefined>;
  /** Whether the key has a value, fresh or not. */
  has(key: string): boolean;
  forget(id: string): void;
}

export function createCache<Value>(options: CacheOptions<Value>): Cache<Value> {
  const { room, now, log } = options;
  /** The keys that depend on each id, so that a notice costs what it outdates and not the whole cache. */
  const dependants = new Map<string, Set<string>>();
  const entries = new LRUCache<string, Entry<Value>>({
    max: options.maxEntries,
    ...(room && { maxSize: room.maxBytes, sizeCalculation: ({ value }) => room.weigh(value) }),
    dispose({ value }, key) {
      for (const id of options.dependsOn(value)) {
        const keys = dependants.get(id);
        if (keys?.delete(key) && keys.size === 0) dependants.delete(id);
      }
    },
  });
  const loading = new Map<string, Reading<Value>>();

  /** What is too old even for an outage. Otherwise a node would keep every token that it ever saw, up to its cap. */
  function dropExpired(): void {
    for (;;) {
      const [leastUsed] = entries.rvalues();
      if (!leastUsed || now() - leastUsed.loadedAtMs <= OUTAGE_MS) return;
      entries.pop();
    }
  }

  async function read(key: string, noticed: Set<string>): Promise<Value | undefined> {
    const loadedAtMs = now();
    const value = await options.load(key, entries.peek(key)?.value);
    // A notice that came during the read may be about a change that the read did not see.
    if (value && options.dependsOn(value).some((id) => noticed.has(id))) {
      noticed.clear();
      return read(key, noticed);
    }
    dropExpired();
    entries.set(key, value && { value, loadedAtMs });
    for (const id of value ? options.dependsOn(value) : [])
      dependants.set(id, (dependants.get(id) ?? new Set<string>()).add(key));
    return value;
  }

  async function readOrKeep(key: string, noticed: Set<string>): Promise<Value | undefined> {
    try {
      return await read(key, noticed);
    } catch (error) {
      log.error({ err: error }, 'could not read a token or server');
      const entry = entries.peek(key);
      if (!entry || now() - entry.loadedAtMs > OUTAGE_MS) throw unavailable('The database is not answering.', error);
      entry.failedAtMs = now();
      return entry.value;
    } finally {
      loading.delete(key);
    }
  }

  /** The entry is looked up anew for each caller, since a notice may have outdated it during the read. */
  function resultOf(key: string, reading: Reading<Value>): Promise<Value | undefined> {
    const { result, late } = reading;
    if (!late) return result;
    const kept = late.then(() => {
      const entry = loading.get(key) === reading ? entries.peek(key) : undefined;
      if (!entry || now() - entry.loadedAtMs > OUTAGE_MS) return result;
      entry.failedAtMs = now();
      return entry.value;
    });
    return Promise.race([result, kept]);
  }

  function load(key: string): Promise<Value | undefined> {
    const underWay = loading.get(key);
    if (underWay) return resultOf(key, underWay);
    if (loading.size >= MAX_LOADING && !entries.has(key)) return Promise.reject(unavailable('The gateway is busy.'));
    const noticed = new Set<string>();
    const late = entries.has(key) ? sleep(SLOW_MS, undefined, { ref: false }) : undefined;
    const reading = { result: readOrKeep(key, noticed), noticed, late };
    loading.set(key, reading);
    return resultOf(key, reading);
  }

  return {
    load,
    has: (key) => entries.has(key),

    peek(key) {
      const entry = entries.get(key);
      if (!entry) return undefined;
      const nowMs = now();
      const ageMs = nowMs - entry.loadedAtMs;
      const sinceTriedMs = nowMs - (entry.failedAtMs ?? entry.loadedAtMs);
      const inOutage = entry.failedAtMs !== undefined && (sinceTriedMs < FRESH_MS || loading.has(key));
      if (ageMs >= (inOutage ? OUTAGE_MS : FRESH_MS)) return undefined;
      // A failed renewal has been logged, and the next call after the entry's end will meet it.
      if (sinceTriedMs >= RENEW_AFTER_MS && !loading.has(key)) load(key).catch(() => {});
      return entry.value;
    },

    forget(id) {
      for (const { noticed } of loading.values()) noticed.add(id);
      for (const key of dependants.get(id) ?? []) entries.delete(key);
    },
  };
}
