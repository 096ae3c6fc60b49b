// Moves events from the streams into a tenant's chain. A batch is acknowledged only after its commit, and is known
// again if it comes twice, so a crash neither loses nor repeats an event.
import { eventIdOf, eventTimeOf, type AuditStream, type Log } from '@fusegate/platform';
import type { Database, SqlTx } from '@fusegate/prisma';
import { append, lockHead, type WhenHeld } from './append.ts';

export interface SealDeps {
  db: Database;
  auditStreams: AuditStream[];
}

const CATCH_UP_MS = 10_000;

function inOrderOfTime(batches: string[]): string[] {
  const timed = batches.flatMap((batch) => batch.split('\n')).map((event) => ({ event, time: eventTimeOf(event) }));
  return timed.sort((a, b) => (a.time === b.time ? 0 : a.time < b.time ? -1 : 1)).map(({ event }) => event);
}

/** The block that names a batch cannot end before that batch begins, so only the last few need a look. */
async function withoutSealed(tx: SqlTx, batches: string[]): Promise<string[]> {
  const [since] = batches.map(eventTimeOf).sort();
  if (!since) return [];
  const blocks = await tx.$queryRaw<{ ids: string }[]>`
    SELECT batch_ids::text AS ids FROM audit_blocks WHERE newest >= ${since}::timestamptz AND batch_ids <> '{}'`;
  const sealed = new Set(blocks.flatMap(({ ids }) => ids.slice(1, -1).split(',')));
  return batches.filter((batch) => !sealed.has(eventIdOf(batch)));
}

/** Seals the oldest page of each stream, and tells whether more may be waiting. */
export async function sealPage({ db, auditStreams }: SealDeps, tenantId: string, whenHeld: WhenHeld): Promise<boolean> {
  const pages = await db.asTenantInSql(tenantId, async (tx) => {
    const head = await lockHead(tx, tenantId, whenHeld);
    if (!head) return [];
    const read = await Promise.all(auditStreams.map((stream) => stream.read(tenantId, tx)));
    const batches = await withoutSealed(
      tx,
      read.flatMap((page) => page.batches),
    );
    if (batches.length > 0)
      await append(tx, head, { events: inOrderOfTime(batches), batchIds: batches.map(eventIdOf) });
    return read;
  });
  await Promise.all(pages.map((page) => page.acknowledge()));
  return pages.some((page) => page.isFull);
}

/** Seals what is waiting, so that a reader finds the call that was just answered. What is sealed can be read without it. */
export async function catchUp(
  deps: SealDeps & { now: () => number; log: Log },
  tenantId: string,
  forMs = CATCH_UP_MS,
): Promise<void> {
  const untilMs = deps.now() + forMs;
  try {
    while ((await sealPage(deps, tenantId, 'wait')) && deps.now() < untilMs);
  } catch (error) {
    deps.log.warn({ err: error, tenantId }, 'reading the log without the events that are not sealed yet');
  }
}
