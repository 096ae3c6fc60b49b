// Counts calls in plain arrays and maps, since a metrics library hashes its labels on every call.
import type { Metric, Sample } from '@fusegate/platform/telemetry';

/** The bounds of the MCP conventions, with three more below them, where most of our calls lie. */
export const DURATION_BOUNDS_SECONDS = [
  0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300,
];
export const CALL_METHODS = ['tools/call', 'prompts/get', 'resources/read', 'completion/complete'] as const;

type Method = (typeof CALL_METHODS)[number];

interface Tally {
  outcomes: Map<string, number>;
  /** One for each bound, and one for what is over them all. */
  buckets: number[];
  seconds: number;
}

function zeroes(keys: string[]): Map<string, number> {
  return new Map(keys.map((key) => [key, 0]));
}

function histogramOf(method: string, { buckets, seconds }: Tally): Sample[] {
  let count = 0;
  const samples = buckets.map((inBucket, index): Sample => {
    const le = String(DURATION_BOUNDS_SECONDS[index] ?? '+Inf');
    return { suffix: '_bucket', labels: { method, le }, value: (count += inBucket) };
  });
  const labels = { method };
  return [...samples, { suffix: '_sum', labels, value: seconds }, { suffix: '_count', labels, value: count }];
}

/** Outcomes and reasons are codes of our own. Those that alerts watch start at 0, so that the first shows as a rise. */
export class CallCounts {
  readonly #refusals = zeroes(['unavailable']);
  readonly #tallies = new Map(
    CALL_METHODS.map((method): [Method, Tally] => {
      const buckets = [...DURATION_BOUNDS_SECONDS, Infinity].map(() => 0);
      return [method, { outcomes: zeroes(['ok', 'unavailable', 'outcome_unknown']), buckets, seconds: 0 }];
    }),
  );

  countRefusal(reason: string): void {
    this.#refusals.set(reason, (this.#refusals.get(reason) ?? 0) + 1);
  }

  countCall(method: Method, outcome: string, seconds: number): void {
    const tally = this.#tallies.get(method);
    if (!tally) return;
    const { outcomes, buckets } = tally;
    outcomes.set(outcome, (outcomes.get(outcome) ?? 0) + 1);
    let index = 0;
    while (seconds > (DURATION_BOUNDS_SECONDS[index] ?? Infinity)) index++;
    buckets[index] = (buckets[index] ?? 0) + 1;
    tally.seconds += seconds;
  }

  read(): Metric[] {
    const tallies = [...this.#tallies];
    return [
      {
        name: 'fusegate_calls_total',
        help: 'Calls that were sent to a connector.',
        type: 'counter',
        samples: tallies.flatMap(([method, { outcomes }]) =>
          [...outcomes].map(([outcome, value]) => ({ labels: { method, outcome }, value })),
        ),
      },
      {
        name: 'fusegate_call_duration_seconds',
        help: 'How long those calls took, from resolving to recording.',
        type: 'histogram',
        samples: tallies.flatMap(([method, tally]) => histogramOf(method, tally)),
      },
      {
        name: 'fusegate_refusals_total',
        help: 'Requests to an MCP endpoint that were refused before any code ran.',
        type: 'counter',
        samples: [...this.#refusals].map(([reason, value]) => ({ labels: { reason }, value })),
      },
    ];
  }
}
