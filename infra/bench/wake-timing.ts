import { setTimeout as sleep } from 'node:timers/promises';

/** `afterQuietMs` lets what the last step set off, such as the start of a spare worker, end first. */
export async function timeMs(work: () => Promise<unknown>, { afterQuietMs = 0 } = {}): Promise<number> {
  if (afterQuietMs > 0) await sleep(afterQuietMs);
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

export function quantile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? NaN;
}
