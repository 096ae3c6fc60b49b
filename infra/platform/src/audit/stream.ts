import type { Tx } from '@fusegate/prisma';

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
  /** How many events wait, of all tenants. */
  size(): Promise<number>;
  /** `tx` is the sealer's transaction, which holds the tenant's head. */
  read(tenantId: string, tx: Tx): Promise<AuditPage>;
}

/** Resolves once the event is in the stream. */
export type RecordEvent = (tenantId: string, event: string) => Promise<void>;
