import { BUCKETS, type Limit, type LimitStore } from './admission.ts';
import { CONCURRENCY_WAIT_MS, windowOf } from './bounds.ts';
import type { QuotaLedger, QuotaUse } from './quota-ledger.ts';

const SWEEP_EVERY_MS = 60_000;

interface Counter {
  atMs: number;
  count: number;
}

/** One limit, as it stands for one batch. */
interface Standing {
  limit: Limit;
  room: number;
  /** Gives what must be made durable, if anything. */
  take(count: number): QuotaUse | undefined;
  /** How long until there is room for one more call. */
  waitMs(): number;
}

interface MemoryOptions {
  isBacklogFull(tenantId: string): boolean;
  ledger: QuotaLedger;
  now: () => number;
}

export async function limitInMemory(options: MemoryOptions): Promise<LimitStore> {
  const { ledger, now } = options;
  const windows = new Map<string, { counters: Counter[]; expiresAtMs: number }>();
  for (const { key, startMs, endMs, count } of await ledger.load(now())) {
    windows.set(key, { counters: [{ atMs: startMs, count }], expiresAtMs: endMs });
  }
  let sweptAtMs = now();

  function standingOf(tenantId: string, limit: Extract<Limit, { limit: number }>, nowMs: number): Standing {
    const { name, windowMs, startMs } = windowOf(limit, nowMs);
    const key = `${tenantId}:${limit.id}:${name}`;
    const counters = windows.get(key)?.counters.filter(({ atMs }) => atMs + windowMs > nowMs) ?? [];
    const used = counters.reduce((sum, counter) => sum + counter.count, 0);
    return {
      limit,
      room: limit.limit - used,
      take(count) {
        const [atMs, bucketMs, last] = [startMs ?? nowMs, Math.ceil(windowMs / BUCKETS), counters.at(-1)];
        if (last && Math.floor(atMs / bucketMs) <= Math.floor(last.atMs / bucketMs)) {
          last.atMs = Math.max(last.atMs, atMs);
          last.count += count;
        } else counters.push({ atMs, count });
        windows.set(key, { counters, expiresAtMs: atMs + windowMs });
        return startMs === undefined ? undefined : { key, startMs, endMs: startMs + windowMs, count: used + count };
      },
      waitMs() {
        let newer = 0;
        const blocking = counters.findLast(({ count }) => (newer += count) >= limit.limit);
        return blocking ? blocking.atMs + windowMs - nowMs : 0;
      },
    };
  }

  return {
    async admitCalls({ tenantId, limits }, count, running) {
      if (options.isBacklogFull(tenantId)) return { admitted: 0, refusal: { reason: 'backlog_full' } };
      const nowMs = now();
      if (nowMs - sweptAtMs > SWEEP_EVERY_MS) {
        sweptAtMs = nowMs;
        for (const [key, { expiresAtMs }] of windows) if (expiresAtMs <= nowMs) windows.delete(key);
      }

      const standings = limits.map((limit): Standing => {
        if ('limit' in limit) return standingOf(tenantId, limit, nowMs);
        const room = limit.concurrent - running.count(limit.id);
        return { limit, room, take: () => undefined, waitMs: () => CONCURRENCY_WAIT_MS };
      });
      const admitted = Math.max(0, Math.min(count, ...standings.map(({ room }) => room)));
      const uses = admitted > 0 ? standings.flatMap((standing) => standing.take(admitted) ?? []) : [];
      if (uses.length > 0) await ledger.save(uses);
      if (admitted === count) return { admitted };

      const longest = standings
        .filter(({ room }) => room <= admitted)
        .map((standing) => ({ limit: standing.limit, retryAfterMs: standing.waitMs() }))
        .reduce((a, b) => (b.retryAfterMs > a.retryAfterMs ? b : a));
      return { admitted, refusal: { reason: 'rate_limited', ...longest } };
    },
  };
}
