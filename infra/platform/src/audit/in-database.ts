import type { Database } from '@fusegate/prisma';
import { toSize, type AuditStream } from './stream.ts';

/** Short, because calls in embedded mode wait for the one connection while a page is sealed. */
const PAGE_BYTES = 200_000;
const PAGE_ROWS = 500;

export interface DatabaseStream extends AuditStream {
  /** How many of the events that this process appended are still unsealed. */
  backlog(tenantId: string): number;
}

/** The outbox table: admin changes commit their events to it, and in embedded mode calls do too. */
export function createDatabaseStream(db: Database): DatabaseStream {
  const backlogs = new Map<string, number>();
  const backlog = (tenantId: string): number => backlogs.get(tenantId) ?? 0;
  function count(tenantId: string, change: number): void {
    const size = backlog(tenantId) + change;
    if (size > 0) backlogs.set(tenantId, size);
    else backlogs.delete(tenantId);
  }

  return {
    backlog,

    async append(tenantId, events) {
      await db.appendOutbox(tenantId, events.join('\n'));
      count(tenantId, events.length);
    },

    async pendingTenants() {
      const rows = await db.unscoped.$queryRaw<{ id: string }[]>`SELECT DISTINCT tenant_id AS id FROM audit_outbox`;
      return rows.map(({ id }) => id);
    },

    async size() {
      // A row that this process did not append is an admin's one event, or was left by the run before.
      const rows = await db.unscoped.auditOutbox.groupBy({ by: 'tenantId', _count: true });
      return toSize(rows.map((row) => Math.max(row._count, backlog(row.tenantId))));
    },

    async read(tenantId, tx) {
      const rows = await tx.$queryRaw<{ id: string; events: string; through: number }[]>`
        SELECT id::text, events, through::float8 FROM (
          SELECT id, events, sum(octet_length(events)) OVER (ORDER BY id) AS through
          FROM audit_outbox WHERE tenant_id = ${tenantId}::uuid ORDER BY id LIMIT ${PAGE_ROWS}
        ) oldest WHERE through - octet_length(events) < ${PAGE_BYTES} ORDER BY oldest.id`;
      const batches = rows.map((row) => row.events);
      return {
        batches,
        isFull: rows.length === PAGE_ROWS || (rows.at(-1)?.through ?? 0) >= PAGE_BYTES,
        async acknowledge() {
          if (rows.length === 0) return;
          // By id, not up to the last: a row with a lower id may commit after the page was read.
          const ids = rows.map(({ id }) => id);
          await db.asTenantInSql(
            tenantId,
            (own) => own.$executeRaw`DELETE FROM audit_outbox WHERE id = ANY(${ids}::bigint[])`,
          );
          count(tenantId, -batches.reduce((sum, batch) => sum + batch.split('\n').length, 0));
        },
      };
    },
  };
}
