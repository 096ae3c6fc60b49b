import type { SqlTx } from '@fusegate/prisma';

/** The oldest unsealed events of one tenant. They are read again and again until they are acknowledged. */
export interface AuditPage {
  /** Each is the events of one `append`, a line each. */
  batches: string[];
  /** Whether the page stopped at its size, with more perhaps behind it. */
  isFull: boolean;
  acknowledge(): Promise<void>;
}

/** Where events wait, durably, for the sealer. */
export interface AuditStream {
  append(tenantId: string, events: string[]): Promise<void>;
  pendingTenants(): Promise<string[]>;
  /** How many events wait: of all tenants, and of the one with the most. */
  size(): Promise<{ events: number; largestTenantEvents: number }>;
  /** `tx` is the sealer's transaction, which holds the tenant's head. */
  read(tenantId: string, tx: SqlTx): Promise<AuditPage>;
}

export function toSize(backlogs: number[]): Awaited<ReturnType<AuditStream['size']>> {
  return {
    events: backlogs.reduce((sum, each) => sum + each, 0),
    largestTenantEvents: backlogs.reduce((most, each) => Math.max(most, each), 0),
  };
}

/** Resolves once the event is in the stream. */
export type RecordEvent = (tenantId: string, event: string) => Promise<void>;
