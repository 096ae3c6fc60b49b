// `seq` is assigned only here, under a lock on the head row.
import { eventTimeOf } from '@fusegate/platform';
import { Prisma, type SqlTx } from '@fusegate/prisma';
import { rollUp } from '../usage/roll-up.ts';
import { extendChain, type Head } from './chain.ts';
import { createMarker } from './marks.ts';
import { summarise } from './summary.ts';

/** A search reads whole blocks, and looks at the marks of every block in a span that it cannot rule out. */
const BLOCK_EVENTS = 128;
const SPAN_EVENTS = 4096;

export interface LockedHead extends Head {
  tenantId: string;
  spannedSeq: number;
}

/** `skip` leaves a tenant to the sealer that already holds it. */
export type WhenHeld = 'wait' | 'skip';

export async function lockHead(tx: SqlTx, tenantId: string, whenHeld: WhenHeld): Promise<LockedHead | undefined> {
  const [head] = await tx.$queryRaw<LockedHead[]>`
    SELECT tenant_id AS "tenantId", seq::float8, hash, spanned_seq::float8 AS "spannedSeq" FROM audit_heads
    WHERE tenant_id = ${tenantId}::uuid FOR UPDATE ${whenHeld === 'skip' ? Prisma.sql`SKIP LOCKED` : Prisma.empty}`;
  return head;
}

async function closeSpan(tx: SqlTx, { tenantId, spannedSeq }: LockedHead): Promise<void> {
  await tx.$executeRaw`
    WITH blocks AS (
      SELECT first_seq, last_seq, oldest, newest, marks FROM audit_blocks
      WHERE tenant_id = ${tenantId}::uuid AND last_seq > ${spannedSeq}::bigint
    ), words AS (SELECT DISTINCT word FROM blocks, string_to_table(marks, ' ') word)
    INSERT INTO audit_spans (tenant_id, first_seq, last_seq, oldest, newest, marks)
    SELECT ${tenantId}::uuid, min(first_seq), max(last_seq), min(oldest), max(newest),
      (SELECT coalesce(string_agg(word, ' '), '') FROM words)
    FROM blocks`;
}

/** Adds events, which are in order of time, to the chain, its index and the usage roll-ups. */
export async function append(
  tx: SqlTx,
  head: LockedHead,
  { events, batchIds }: { events: string[]; batchIds: string[] },
): Promise<void> {
  const { tenantId } = head;
  const { records, head: end } = extendChain(head, events);
  const summaries = summarise(events);
  const mark = createMarker();
  const blocks: Prisma.Sql[] = [];
  for (let from = 0; from < events.length; from += BLOCK_EVENTS) {
    const to = Math.min(from + BLOCK_EVENTS, events.length);
    blocks.push(Prisma.sql`(
      ${tenantId}::uuid, ${head.seq + from + 1}::bigint, ${head.seq + to}::bigint,
      ${eventTimeOf(events[from] ?? '')}::text::timestamptz, ${eventTimeOf(events[to - 1] ?? '')}::text::timestamptz,
      ${to === events.length ? batchIds : []}::uuid[], ${mark(summaries.slice(from, to))}, ${records.slice(from, to).join('\n')})`);
  }
  const isSpanFull = end.seq - head.spannedSeq >= SPAN_EVENTS;
  await tx.$executeRaw`
    WITH moved AS (
      UPDATE audit_heads SET seq = ${end.seq}::bigint, hash = ${end.hash},
        spanned_seq = ${isSpanFull ? end.seq : head.spannedSeq}::bigint WHERE tenant_id = ${tenantId}::uuid
    )
    INSERT INTO audit_blocks (tenant_id, first_seq, last_seq, oldest, newest, batch_ids, marks, records)
    VALUES ${Prisma.join(blocks)}`;
  if (isSpanFull) await closeSpan(tx, head);
  await rollUp(tx, tenantId, { events, summaries });
}
