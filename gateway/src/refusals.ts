// A refusal costs its caller nothing, so an event for each would let one caller fill the tenant's audit backlog
// and stop its other calls. Past a rate, refusals are counted, and the count is recorded once a second.
import { formatEvent, type EventFields, type Log, type RecordEvent } from '@fusegate/platform';

export const MAX_REFUSALS_PER_SECOND = 200;

interface Tally {
  recorded: number;
  /** By outcome. */
  folded: Record<string, number>;
}

export interface RefusalLog {
  /** Never rejects: a refusal stands whether or not it could be recorded. */
  record(event: EventFields & { outcome: string }): Promise<void>;
  /** Records the counts so far and starts a new second. */
  flush(): Promise<void>;
}

export function createRefusalLog({ record, log }: { record: RecordEvent; log: Log }): RefusalLog {
  let tallies = new Map<string, Tally>();
  let timer: NodeJS.Timeout | undefined;

  function tallyOf(tenantId: string): Tally {
    timer ??= setTimeout(() => void flush(), 1000).unref();
    const tally = tallies.get(tenantId) ?? { recorded: 0, folded: {} };
    tallies.set(tenantId, tally);
    return tally;
  }

  function fold(tenantId: string, outcome: string, count: number): void {
    const { folded } = tallyOf(tenantId);
    folded[outcome] = (folded[outcome] ?? 0) + count;
  }

  async function recordFolded(tenantId: string, outcomes: Record<string, number>): Promise<void> {
    const count = Object.values(outcomes).reduce((sum, each) => sum + each, 0);
    if (count === 0) return;
    try {
      await record(tenantId, formatEvent({ type: 'tool.refusals', tenantId, count, outcomes }));
    } catch (error) {
      log.error({ err: error, tenantId, outcomes }, 'could not record refusals; will try again');
      for (const [outcome, each] of Object.entries(outcomes)) fold(tenantId, outcome, each);
    }
  }

  async function flush(): Promise<void> {
    const ended = tallies;
    clearTimeout(timer);
    timer = undefined;
    tallies = new Map();
    await Promise.all([...ended].map(([tenantId, { folded }]) => recordFolded(tenantId, folded)));
  }

  return {
    flush,
    async record(event) {
      const { tenantId, outcome } = event;
      // When the stream is down or full, one more event is the last thing it needs.
      if (outcome === 'unavailable' || tallyOf(tenantId).recorded++ >= MAX_REFUSALS_PER_SECOND) {
        return fold(tenantId, outcome, 1);
      }
      await record(tenantId, formatEvent({ ...event, refused: true })).catch(() => fold(tenantId, outcome, 1));
    },
  };
}
