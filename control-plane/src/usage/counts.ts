// The layout of a roll-up's `counts`, in TypeScript and in SQL.
import { Prisma } from '@fusegate/prisma';

/** The upper bounds of the latency histogram. One more bucket holds all that took longer. */
export const LATENCY_BOUNDS_MS = [1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000];

export const [CALLS, ERRORS, REFUSALS, TOTAL_MS, HISTOGRAM] = [0, 1, 2, 3, 4] as const;
export const NO_SERVER = '00000000-0000-0000-0000-000000000000';

/** How long the roll-ups of each grain are kept: a little more than the longest range that reads them. */
export const GRAINS = {
  minute: { stepMs: 60_000, keptMs: 2 * 3_600_000 },
  hour: { stepMs: 3_600_000, keptMs: 2 * 86_400_000 },
  day: { stepMs: 86_400_000, keptMs: 92 * 86_400_000 },
};

const ZEROS = Array.from({ length: HISTOGRAM + LATENCY_BOUNDS_MS.length + 1 }, () => 0);

export function noCounts(): number[] {
  return ZEROS.slice();
}

function eachCount(expression: (index: number) => string): Prisma.Sql {
  return Prisma.raw(
    `ARRAY[${noCounts()
      .map((_, index) => expression(index + 1))
      .join()}]`,
  );
}

export const SUM_OF_COUNTS = eachCount((index) => `sum(counts[${index}])`);
export const OLD_PLUS_NEW_COUNTS = eachCount((index) => `usage.counts[${index}] + excluded.counts[${index}]`);

export interface Measures {
  calls: number;
  errors: number;
  refusals: number;
  meanMs: number | null;
  p50Ms: number | null;
  p95Ms: number | null;
  p99Ms: number | null;
  histogram: number[];
}

/** Takes the calls of a bucket to be spread evenly over it. Past the last bound it gives that bound. */
function estimateMs(histogram: number[], rank: number): number {
  let below = 0;
  for (const [index, toMs] of LATENCY_BOUNDS_MS.entries()) {
    const [count = 0, fromMs = 0] = [histogram[index], LATENCY_BOUNDS_MS[index - 1]];
    if (below + count >= rank) return fromMs + ((toMs - fromMs) * (rank - below)) / count;
    below += count;
  }
  return Math.max(...LATENCY_BOUNDS_MS);
}

export function toMeasures(counts = noCounts()): Measures {
  const [calls = 0, errors = 0, refusals = 0, totalMs = 0, ...histogram] = counts;
  const ran = calls - refusals;
  const rounded = (ms: number): number | null => (ran > 0 ? Math.round(ms * 10) / 10 : null);
  const percentile = (share: number): number | null => rounded(estimateMs(histogram, ran * share));
  return {
    calls,
    errors,
    refusals,
    meanMs: rounded(totalMs / ran),
    p50Ms: percentile(0.5),
    p95Ms: percentile(0.95),
    p99Ms: percentile(0.99),
    histogram,
  };
}
