// What the gateway, which asks for and spends call approvals, shares with the control plane, which decides them.
import type { CallApproval, Tx } from '@fusegate/prisma';
import { formatEvent } from './audit/event.ts';
import type { SecretPlace } from './keys/keyring.ts';

/** Its key is a tenant's id. */
export const CALL_APPROVAL_WEBHOOK_JOB = 'call-approval-webhooks';

type Keys = Pick<CallApproval, 'id' | 'tenantId' | 'serverId' | 'fingerprint'>;

/** Bound to the fingerprint, so that an approver cannot be shown one call's arguments and approve another's. */
export function argumentsPlace({ id, tenantId, serverId, fingerprint }: Keys): SecretPlace {
  return { tenantId, serverId, name: `call approval ${id} ${fingerprint}` };
}

export function callApprovalUrl(publicUrl: string, { id, tenantId }: Pick<Keys, 'id' | 'tenantId'>): string {
  return `${publicUrl}/app/tenants/${tenantId}/call-approvals/${id}`;
}

/** The event commits together with the step that it tells of. */
export async function recordCallApproval(
  tx: Tx,
  { id, tenantId, serverId, tool }: Pick<CallApproval, 'id' | 'tenantId' | 'serverId' | 'tool'>,
  { step, ...details }: { step: 'requested' | 'used' | 'restored' | 'expired'; [detail: string]: unknown },
): Promise<void> {
  const type = `call_approval.${step}`;
  const events = formatEvent({ type, tenantId, serverId, tool, callApproval: { id }, ...details });
  await tx.auditOutbox.createMany({ data: { tenantId, events } });
}
