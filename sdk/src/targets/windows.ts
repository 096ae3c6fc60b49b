import type { HostServices } from '../contracts/connector.ts';

/** Keys often come from callers. Past this many live ones a new key waits, since forgetting one would reset its limit. */
export const MAX_WINDOWS = 100_000;
const SWEEP_EVERY_MS = 1000;

interface Window {
  /** When each counted call leaves the window, oldest first. Those before `first` have left. */
  expiries: number[];
  first: number;
}

/** Sliding windows over timestamps. A refused call is not counted. */
export class SlidingWindows {
  private readonly windows = new Map<string, Window>();
  private sweepAt = 0;

  admit({ key, limit, windowMs }: Parameters<HostServices['admit']>[0], now: number): { retryAfterMs: number } | null {
    if (now >= this.sweepAt) this.sweep(now);
    const window = this.windows.get(key) ?? { expiries: [], first: 0 };
    if (window.expiries.length === 0 && this.windows.size >= MAX_WINDOWS) return { retryAfterMs: SWEEP_EVERY_MS };

    const { expiries } = window;
    while ((expiries[window.first] ?? Infinity) <= now) window.first++;
    if (expiries.length - window.first >= limit) {
      return { retryAfterMs: Math.ceil((expiries[window.first] ?? now + windowMs) - now) };
    }
    if (window.first * 2 > expiries.length) {
      expiries.splice(0, window.first);
      window.first = 0;
    }
    expiries.push(now + windowMs);
    this.windows.set(key, window);
    return null;
  }

  private sweep(now: number): void {
    this.sweepAt = now + SWEEP_EVERY_MS;
    for (const [key, { expiries }] of this.windows) {
      if ((expiries.at(-1) ?? 0) <= now) this.windows.delete(key);
    }
  }
}
