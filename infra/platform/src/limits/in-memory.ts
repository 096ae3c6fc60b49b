import { BUCKETS, type AdmitCalls, type Limit } from './admission.ts';

const SWEEP_EVERY_MS = 60_000;

interface Counter {
  atMs: number;
  count: number;
}

/** How long until the counters leave room for one more call. */
function waitMs(counters: Counter[], { limit, windowMs }: Limit, nowMs: number): number {
  let newer = 0;
  const blocking = counters.findLast(({ count }) => (newer += count) >= limit);
  return blocking ? blocking.atMs + windowMs - nowMs : 0;
}

export function admitInMemory(isBacklogFull: (tenantId: string) => boolean, now: () => number): AdmitCalls {
  const windows = new Map<string, { counters: Counter[]; expiresAtMs: number }>();
  let sweptAtMs = now();

  return async (gate, count) => {
    if (isBacklogFull(gate.tenantId)) return { admitted: 0, refusal: { reason: 'backlog_full' } };
    const nowMs = now();
    if (nowMs - sweptAtMs > SWEEP_EVERY_MS) {
      sweptAtMs = nowMs;
      for (const [key, { expiresAtMs }] of windows) if (expiresAtMs <= nowMs) windows.delete(key);
    }

    let admitted = count;
    const states = gate.limits.map((limit) => {
      const key = `${limit.id}:${limit.windowMs}`;
      const counters = windows.get(key)?.counters.filter(({ atMs }) => atMs + limit.windowMs > nowMs) ?? [];
      const used = counters.reduce((sum, counter) => sum + counter.count, 0);
      admitted = Math.max(0, Math.min(admitted, limit.limit - used));
      return { key, counters, limit };
    });

    if (admitted > 0) {
      for (const { key, counters, limit } of states) {
        const bucketMs = Math.ceil(limit.windowMs / BUCKETS);
        const last = counters.at(-1);
        if (last && Math.floor(nowMs / bucketMs) <= Math.floor(last.atMs / bucketMs)) {
          last.atMs = Math.max(last.atMs, nowMs);
          last.count += admitted;
        } else counters.push({ atMs: nowMs, count: admitted });
        windows.set(key, { counters, expiresAtMs: nowMs + limit.windowMs });
      }
    }
    if (admitted === count) return { admitted };

    const longest = states
      .map(({ counters, limit }) => ({ limit, retryAfterMs: waitMs(counters, limit, nowMs) }))
      .reduce((a, b) => (b.retryAfterMs > a.retryAfterMs ? b : a));
    return { admitted, refusal: { reason: 'rate_limited', ...longest } };
  };
}
