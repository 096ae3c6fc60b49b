// Moves events from the streams into a tenant's chain. `seq` is assigned only here, under a lock on the head row.
// An event is acknowledged only after its commit, and its id is unique, so a crash neither loses nor repeats one.
import { EVENT_ID_OFFSET, eventIdOf, eventTimeOf, type AuditPage, type AuditStream } from '@fusegate/platform';
import { isDatabaseDown, Prisma, type Database, type Tx } from '@fusegate/prisma';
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

function inTimeOrder(pages: AuditPage[]): string[] {
  const filled = pages.filter(({ events }) => events.length > 0);
  const events = filled.flatMap((page) => page.events);
  if (filled.length < 2) return events;
  return events.sort((a, b) => Date.parse(eventTimeOf(a)) - Date.parse(eventTimeOf(b)));
}

async function withoutSealed(tx: Tx, events: string[]): Promise<string[]> {
  const byId = new Map(events.map((event) => [eventIdOf(event), event]));
  const sealed = await tx.$queryRaw<
    { id: string }[]
  >`SELECT id FROM audit_events WHERE id = ANY(${[...byId.keys()]}::uuid[])`;
  for (const { id } of sealed) byId.delete(id);
  return [...byId.values()];
}

async function append(tx: Tx, tenantId: string, { head, events }: { head: Head; events: string[] }): Promise<void> {
  if (events.length === 0) return;
  const sealed = extendChain(head, events);
  // One text parameter, which PostgreSQL splits: an array would be escaped here and unescaped there.
  await tx.$executeRaw`
    WITH moved AS (UPDATE audit_heads SET seq = ${sealed.head.seq}, hash = ${sealed.head.hash})
    INSERT INTO audit_events (tenant_id, seq, id, record)
    SELECT ${tenantId}::uuid, ${head.seq}::bigint + place, substr(record, ${EVENT_ID_OFFSET + 1}::int, 36)::uuid, record
    FROM string_to_table(${sealed.records.join('\n')}, E'\\n') WITH ORDINALITY AS page (record, place)`;
}

/** Seals the oldest page of each stream, and tells whether more may be waiting. */
export async function sealPage({ db, auditStreams }: SealDeps, tenantId: string, whenHeld: WhenHeld): Promise<boolean> {
  const attempt = (mayRepeat: boolean): Promise<AuditPage[]> =>
    db.asTenant(tenantId, async (tx) => {
      const head = await lockHead(tx, whenHeld);
      if (!head) return [];
      const pages = await Promise.all(auditStreams.map((stream) => stream.read(tenantId, tx)));
      const events = inTimeOrder(pages);
      await append(tx, tenantId, { head, events: mayRepeat ? await withoutSealed(tx, events) : events });
      return pages;
    });

  // Repeats are rare, so they are looked for only after the unique index has refused a page.
  const pages = await attempt(false).catch((error: unknown) => {
    if (isDatabaseDown(error)) throw error;
    return attempt(true);
  });
  await Promise.all(pages.map((page) => page.acknowledge()));
  return pages.some((page) => page.isFull);
}
