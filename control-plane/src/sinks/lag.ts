import { Prisma, type Database, type SinkKind } from '@fusegate/prisma';

export interface SinkLag {
  id: string;
  tenantId: string;
  name: string;
  kind: SinkKind;
  enabled: boolean;
  isFailing: boolean;
  lastError: string | null;
  /** Sealed events that it has not been sent. */
  lagEvents: number;
  /** The age of the oldest of them. */
  lagMs: number;
}

/** Of every sink, or of one tenant's. Two index lookups a sink, and no event is read. */
export function readSinkLags(db: Database, nowMs: number, tenantId?: string): Promise<SinkLag[]> {
  return db.unscoped.$queryRaw<SinkLag[]>`
    SELECT s.id, s.tenant_id AS "tenantId", s.name, s.kind::text, s.enabled,
      s.failures > 0 AS "isFailing", s.last_error AS "lastError",
      greatest(h.seq - s.delivered_seq, 0)::float8 AS "lagEvents",
      greatest(${nowMs}::float8 - round(extract(epoch FROM b.oldest) * 1000), 0)::float8 AS "lagMs"
    FROM sinks s
    LEFT JOIN audit_heads h USING (tenant_id)
    LEFT JOIN LATERAL (
      SELECT oldest FROM audit_blocks WHERE tenant_id = s.tenant_id AND last_seq > s.delivered_seq
      ORDER BY last_seq LIMIT 1
    ) b ON true
    ${tenantId ? Prisma.sql`WHERE s.tenant_id = ${tenantId}::uuid` : Prisma.empty}
    ORDER BY s.id DESC`;
}
