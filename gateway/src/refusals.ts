// A refusal costs its caller nothing, so an event for each would let one caller, or one connector, fill the tenant's
// audit backlog and stop its other calls. Past a rate, refusals are counted, and the count is recorded once a second.
import { formatEvent, type EventFields, type Log, type RecordEvent } from '@fusegate/platform';
import type { Egress } from '@fusegate/platform/egress';

export const MAX_REFUSALS_PER_SECOND = 200;
/** How many servers, principals or hosts a count tells apart. Later ones are in its total only. */
const MAX_NAMED = 50;

/** Refusals of one tenant and one kind, in this second. */
interface Tally {
  type: string;
  tenantId: string;
  recorded: number;
  count: number;
  /** Such as `servers`, and then how many of the count each server had. */
  shares: Record<string, Map<string, number>>;
}

interface Refusal {
  event: EventFields;
  foldedType: string;
  /** What is kept of it when it is folded. */
  names: Record<string, string | undefined>;
}

export interface RefusalLog {
  /** Never rejects: a refusal stands whether or not it could be recorded. */
  record(event: EventFields & { outcome: string; serverId?: string; principal?: { id: string } }): Promise<void>;
  observeEgress: Parameters<Egress['observe']>[0];
  /** Records the counts so far and starts a new second. */
  flush(): Promise<void>;
}

function addShare({ shares }: Tally, { field, name, count }: { field: string; name: string; count: number }): void {
  const counts = (shares[field] ??= new Map());
  if (counts.has(name) || counts.size < MAX_NAMED) counts.set(name, (counts.get(name) ?? 0) + count);
}

export function createRefusalLog({ record, log }: { record: RecordEvent; log: Log }): RefusalLog {
  let tallies = new Map<string, Tally>();
  let timer: NodeJS.Timeout | undefined;

  function tallyOf(type: string, tenantId: string): Tally {
    timer ??= setTimeout(() => void flush(), 1000).unref();
    const key = type + tenantId;
    const tally = tallies.get(key) ?? { type, tenantId, recorded: 0, count: 0, shares: {} };
    tallies.set(key, tally);
    return tally;
  }

  function fold({ event, foldedType, names }: Refusal): void {
    const tally = tallyOf(foldedType, event.tenantId);
    tally.count++;
    for (const [field, name] of Object.entries(names)) if (name) addShare(tally, { field, name, count: 1 });
  }

  async function recordOrFold(refusal: Refusal): Promise<void> {
    const { event, foldedType } = refusal;
    const { tenantId } = event;
    // When the stream is down or full, one more event is the last thing it needs.
    if (event.outcome === 'unavailable' || tallyOf(foldedType, tenantId).recorded++ >= MAX_REFUSALS_PER_SECOND) {
      return fold(refusal);
    }
    await record(tenantId, formatEvent({ ...event, refused: true })).catch(() => fold(refusal));
  }

  async function recordFolded({ type, tenantId, count, shares }: Tally): Promise<void> {
    if (count === 0) return;
    const fields = Object.fromEntries(
      Object.entries(shares).map(([field, counts]) => [field, Object.fromEntries(counts)]),
    );
    try {
      await record(tenantId, formatEvent({ type, tenantId, count, ...fields }));
    } catch (error) {
      log.error({ err: error, type, tenantId, count }, 'could not record refusals; will try again');
      const next = tallyOf(type, tenantId);
      next.count += count;
      for (const [field, counts] of Object.entries(shares)) {
        for (const [name, each] of counts) addShare(next, { field, name, count: each });
      }
    }
  }

  async function flush(): Promise<void> {
    const ended = tallies;
    clearTimeout(timer);
    timer = undefined;
    tallies = new Map();
    await Promise.all(ended.values().map(recordFolded));
  }

  return {
    flush,
    record(event) {
      const names = { outcomes: event.outcome, servers: event.serverId, principals: event.principal?.id };
      return recordOrFold({ event, foldedType: 'tool.refusals', names });
    },
    observeEgress({ tenantId, serverId, callId, method, host, outcome }) {
      if (outcome !== 'egress_denied') return;
      const event = { type: 'egress.refused', tenantId, serverId, callId, method, host, outcome };
      void recordOrFold({ event, foldedType: 'egress.refusals', names: { servers: serverId, hosts: host } });
    },
  };
}
