import { eventTimeOf } from '@fusegate/platform';
import type { Deps } from '../deps.ts';
import { headOf, type Head } from './chain.ts';
import { signCheckpoint } from './checkpoint.ts';
import { findSeqBefore, readBlocks, readHead, readRecords, type Ends } from './read.ts';
import { catchUp } from './seal.ts';
import { readPageOf, search } from './search.ts';

/** Few, because calls in embedded mode wait for the one connection while they are read. */
const EVENTS_AT_ONCE = 2048;

interface Period {
  since?: Date | undefined;
  until?: Date | undefined;
}

interface Run {
  start: Head;
  end: Head;
}

async function findHeadAt(deps: Deps, tenantId: string, { seq, ends }: { seq: number; ends: Ends }): Promise<Head> {
  if (seq <= ends.prunedSeq) return { seq: ends.prunedSeq, hash: ends.prunedHash };
  if (seq >= ends.seq) return { seq: ends.seq, hash: ends.hash };
  const { records } = await readRecords(deps, tenantId, seq - 1, 1);
  return headOf(records[0] ?? '');
}

/**
 * An unbroken run that holds every event of the period, and the record on either side, by which a verifier sees that
 * neither end was cut. `start` is the head before the run.
 */
async function findRun(deps: Deps, tenantId: string, { since, until }: Period): Promise<Run & Period> {
  const ends = await readHead(deps, tenantId);
  const beforeSeq = since ? Math.min(await findSeqBefore(deps, tenantId, since), ends.seq) : 0;
  const last = until && (await readPageOf(search(deps, tenantId, { until }), { limit: 1, isLate: () => false }));
  const lastSeq = last ? (last.hits[0]?.seq ?? 0) : ends.seq;
  const start = await findHeadAt(deps, tenantId, { seq: beforeSeq - 1, ends });
  const end = await findHeadAt(deps, tenantId, { seq: Math.max(beforeSeq, lastSeq, ends.prunedSeq) + 1, ends });
  if (ends.prunedSeq === 0 || beforeSeq > ends.prunedSeq || end.seq === ends.seq) return { start, end, since, until };
  // The event that accounts for the pruned start may lie past this run, so it claims no more than it can show.
  const { records } = await readRecords(deps, tenantId, ends.prunedSeq, 1);
  return { start, end, since: new Date(Date.parse(eventTimeOf(records[0] ?? '')) + 1), until };
}

/** A block that is missing is left for the verifier to name. */
async function* readLines({ db }: Deps, tenantId: string, { start, end }: Run): AsyncGenerator<string> {
  for (let after = start.seq; after < end.seq;) {
    const window = { afterSeq: after, maxBlocks: EVENTS_AT_ONCE, throughSeq: after + EVENTS_AT_ONCE };
    const blocks = await db.asTenant(tenantId, (tx) => readBlocks(tx, window));
    const texts = blocks
      .filter(({ firstSeq }) => firstSeq <= end.seq)
      .map(({ firstSeq, lastSeq, records }) => {
        if (firstSeq > start.seq && lastSeq <= end.seq) return records;
        return records
          .split('\n')
          .slice(Math.max(start.seq + 1 - firstSeq, 0), end.seq + 1 - firstSeq)
          .join('\n');
      });
    if (texts.length > 0) yield `${texts.join('\n')}\n`;
    after = blocks.at(-1)?.lastSeq ?? window.throughSeq;
  }
}

/** NDJSON: records, oldest first, and then one checkpoint. */
export async function exportLog(deps: Deps, tenantId: string, period: Period = {}): Promise<AsyncGenerator<string>> {
  await catchUp(deps, tenantId);
  // A checkpoint's time is no later than the reading of its head.
  const atMs = deps.now();
  const run = await findRun(deps, tenantId, period);
  const extent = { first: run.start.seq + 1, previous: run.start.hash, since: run.since, until: run.until };
  const checkpoint = await signCheckpoint({ ...deps, now: () => atMs }, tenantId, { ...run.end, ...extent });
  return (async function* () {
    yield* readLines(deps, tenantId, run);
    yield `${checkpoint}\n`;
  })();
}
