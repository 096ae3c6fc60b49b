import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 45_000;

/** Aborted by Ctrl-C, so that whatever is waiting throws and everything is put away. */
export const interruption = new AbortController();

/** Resolves with the milliseconds that it took. A condition that throws does not hold yet. */
export async function until(what: string, holds: () => unknown): Promise<number> {
  const startedAtMs = performance.now();
  const { signal } = interruption;
  const isLate = sleep(PATIENCE_MS, false, { ref: false });
  while (!(await Promise.race([Promise.try(holds).catch(() => false), isLate]))) {
    if (performance.now() - startedAtMs >= PATIENCE_MS - 1)
      throw new Error(`waited ${PATIENCE_MS / 1000} s in vain until ${what}`);
    await sleep(50, undefined, { signal });
  }
  return performance.now() - startedAtMs;
}
