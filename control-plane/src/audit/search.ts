import { eventTimeOf } from '@fusegate/platform';
import { Prisma, type Tx } from '@fusegate/prisma';
import { matches, toPattern, type Filter } from './marks.ts';
import { readHead, type ReadDeps } from './read.ts';
import { summarise } from './summary.ts';

/** Each step is short, because calls in embedded mode wait for the one connection meanwhile. */
const STEP_BLOCKS = 16;
const STEP_EVENTS = 500_000;
/** A call's events are written by the node that gave it its id, and no call lasts this long. */
const CALL_MS = 86_400_000;
const CLOCK_STEP_MS = 60_000;

interface Found {
  /** Newest first. */
  hits: { seq: number; record: string }[];
  /** Every event from this one on has been looked at. Nothing when none is left. */
  reachedSeq: number | undefined;
}

/** A span that only seemed to match gives a row without records. */
interface Candidate {
  firstSeq: number;
  records: string | null;
}

function withCallTime(filter: Filter): Filter {
  if (!filter.callId) return filter;
  const beganMs = Number.parseInt(filter.callId.replace('-', '').slice(0, 12), 16);
  // An id of another version names no call, and may name no date either.
  const atMs = Math.min(beganMs, Date.UTC(9000));
  return {
    ...filter,
    since: filter.since ?? new Date(atMs - CLOCK_STEP_MS),
    until: filter.until ?? new Date(atMs + CALL_MS),
  };
}

function findCandidates(tx: Tx, filter: Filter, { from, to }: { from: number; to: number }): Promise<Candidate[]> {
  const { since, until } = filter;
  // The idle sum keeps the planner on the primary key, which gives the order.
  const mayMatch = Prisma.sql`
    last_seq >= ${from}::bigint AND first_seq <= ${to}::bigint
    ${since ? Prisma.sql`AND newest + interval '0' >= ${since}` : Prisma.empty}
    ${until ? Prisma.sql`AND oldest < ${until}` : Prisma.empty}
    AND marks LIKE ${toPattern(filter)}`;
  return tx.$queryRaw<Candidate[]>`
    SELECT coalesce(block.first_seq, span.first_seq)::float8 AS "firstSeq", block.records FROM (
      SELECT spanned_seq + 1 AS first_seq, seq AS last_seq FROM audit_heads WHERE spanned_seq < ${to}::bigint
      UNION ALL
      (SELECT first_seq, last_seq FROM audit_spans WHERE ${mayMatch} ORDER BY last_seq DESC LIMIT ${STEP_BLOCKS})
    ) span LEFT JOIN LATERAL (
      SELECT first_seq, records FROM audit_blocks
      WHERE last_seq BETWEEN span.first_seq AND span.last_seq AND ${mayMatch}
      ORDER BY last_seq DESC LIMIT ${STEP_BLOCKS}
    ) block ON true
    ORDER BY 1 DESC LIMIT ${STEP_BLOCKS}`;
}

function findHits(filter: Filter, { firstSeq, records }: Candidate): Found['hits'] {
  const lines = records?.split('\n') ?? [];
  const [since, until] = [filter.since?.toISOString(), filter.until?.toISOString()];
  // A record that has a value has its JSON, unless that was escaped further. This spares parsing most of the others.
  const needles = Object.values(filter).filter((value) => typeof value === 'string' && /^[\w.:-]+$/.test(value));
  const likely = lines
    .map((record, index) => ({ seq: firstSeq + index, record }))
    .filter(({ record }) => {
      const time = eventTimeOf(record);
      return (
        !(since && time < since) && !(until && time >= until) && needles.every((needle) => record.includes(needle))
      );
    });
  const summaries = summarise(likely.map(({ record }) => record));
  return likely.filter((_, index) => summaries[index] && matches(filter, summaries[index])).reverse();
}

/** Walks back through the log from the event before `beforeSeq`, a step at a time. */
export async function* search(
  deps: ReadDeps,
  tenantId: string,
  { beforeSeq = Infinity, ...asked }: Filter & { beforeSeq?: number | undefined },
): AsyncGenerator<Found> {
  const filter = withCallTime(asked);
  const { seq, prunedSeq } = await readHead(deps, tenantId);
  for (let to = Math.min(beforeSeq - 1, seq); to > prunedSeq;) {
    const window = { from: to - STEP_EVENTS + 1, to };
    const candidates = await deps.db.asTenant(tenantId, (tx) => findCandidates(tx, filter, window));
    const reachedSeq = candidates[STEP_BLOCKS - 1]?.firstSeq ?? window.from;
    const hits = candidates
      .flatMap((block) => findHits(filter, block))
      .filter((hit) => hit.seq >= reachedSeq && hit.seq <= window.to);
    to = reachedSeq - 1;
    yield { hits, reachedSeq: to > prunedSeq ? reachedSeq : undefined };
  }
}

/** Stops when the page is full or `isLate`, so a short page may still have a next. */
export async function readPageOf(
  steps: AsyncGenerator<Found>,
  { limit, isLate }: { limit: number; isLate: () => boolean },
): Promise<{ hits: Found['hits']; nextSeq: number | undefined }> {
  const hits: Found['hits'] = [];
  for await (const step of steps) {
    hits.push(...step.hits);
    if (hits.length > limit) return { hits: hits.slice(0, limit), nextSeq: hits[limit - 1]?.seq };
    if (isLate()) return { hits, nextSeq: step.reachedSeq };
  }
  return { hits, nextSeq: undefined };
}
