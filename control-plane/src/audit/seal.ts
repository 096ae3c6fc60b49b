// Moves events from the streams into a tenant's chain. `seq` is assigned only here, under a lock on the head row.
// A batch is acknowledged only after its commit, and is known again if it comes twice, so a crash neither loses nor
// repeats an event.
import { eventIdOf, eventTimeOf, type AuditStream } from '@fusegate/platform';
import { Prisma, type Database, type Tx } from '@fusegate/prisma';
import { extendChain, type Head } from './chain.ts';

export interface SealDeps {
  db: Database;
  auditStreams: AuditStream[];
}

/** `skip` leaves a tenant to the sealer that already holds it. */
type WhenHeld = 'wait' | 'skip';

async function lockHead(tx: Tx, whenHeld: WhenHeld): Promise<Head | undefined> {
  const [row] = await tx.$queryRaw<{ seq: bigint; hash: string }[]>`
    SELECT seq, hash FROM audit_heads FOR UPDATE ${whenHeld === 'skip' ? Prisma.sql`SKIP LOCKED` : Prisma.empty}`;
  return row && { seq: Number(row.seq), hash: row.hash };
}

function byTime(a: string, b: string): number {
  const [first, second] = [eventTimeOf(a), eventTimeOf(b)];
  return first < second ? -1 : Number(first > second);
}

/** A block that holds a batch cannot end before that batch begins, so only the last few need a look. */
async function withoutSealed(tx: Tx, batches: string[]): Promise<string[]> {
  const [since] = batches.map(eventTimeOf).sort();
  if (!since) return [];
  const blocks = await tx.$queryRaw<{ ids: string }[]>`
    SELECT batch_ids::text AS ids FROM audit_blocks WHERE newest >= ${since}::timestamptz`;
  const sealed = new Set(blocks.flatMap(({ ids }) => ids.slice(1, -1).split(',')));
  return batches.filter((batch) => !sealed.has(eventIdOf(batch)));
}

async function append(tx: Tx, tenantId: string, { head, batches }: { head: Head; batches: string[] }): Promise<void> {
  const events = batches.flatMap((batch) => batch.split('\n')).sort(byTime);
  const [first, last] = [events[0], events.at(-1)];
  if (!first || !last) return;
  const sealed = extendChain(head, events);
  await tx.auditHead.updateMany({ data: sealed.head });
  await tx.auditBlock.createMany({
    data: {
      tenantId,
      firstSeq: head.seq + 1,
      lastSeq: sealed.head.seq,
      oldest: eventTimeOf(first),
      newest: eventTimeOf(last),
      batchIds: batches.map(eventIdOf),
      records: sealed.records.join('\n'),
    },
  });
}

/** Seals the oldest page of each stream, and tells whether more may be waiting. */
export async function sealPage({ db, auditStreams }: SealDeps, tenantId: string, whenHeld: WhenHeld): Promise<boolean> {
  const pages = await db.asTenant(tenantId, async (tx) => {
    const head = await lockHead(tx, whenHeld);
    if (!head) return [];
    const read = await Promise.all(auditStreams.map((stream) => stream.read(tenantId, tx)));
    const batches = await withoutSealed(
      tx,
      read.flatMap((page) => page.batches),
    );
    await append(tx, tenantId, { head, batches });
    return read;
  });
  await Promise.all(pages.map((page) => page.acknowledge()));
  return pages.some((page) => page.isFull);
}
