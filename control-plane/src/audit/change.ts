import { formatEvent } from '@fusegate/platform';
import type { Tx } from '@fusegate/prisma';
import type { TenantScope } from '../access/guard.ts';

/** Puts an admin change's event in the outbox, so that the two commit together or not at all. */
export async function recordChange(
  tx: Tx,
  { actor, tenantId, serverId }: TenantScope & { serverId?: string },
  { type, ...details }: { type: string; [detail: string]: unknown },
): Promise<void> {
  const principal = actor.kind === 'operator' ? actor : { kind: 'token', id: actor.id, name: actor.name };
  const events = formatEvent({ type, tenantId, serverId, principal, ...details });
  await tx.auditOutbox.createMany({ data: { tenantId, events } });
}
