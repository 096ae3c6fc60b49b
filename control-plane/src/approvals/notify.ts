// Tells a tenant's webhook of each call that waits, at least once while it does. No argument's value is sent.
import { callApprovalUrl, type Keyring } from '@fusegate/platform';
import { loadTenantPolicy } from '@fusegate/platform/egress';
import type { CallApproval, CallApprovalWebhook, Prisma } from '@fusegate/prisma';
import type { Deps } from '../deps.ts';
import type { Failure } from '../sinks/channel.ts';
import { sendWebhook } from '../sinks/signed-webhook.ts';
import { describeCallApproval } from './shapes.ts';

const FIRST_RETRY_MS = 2000;
const MAX_RETRY_MS = 300_000;
/** A job ends after so many, so that a busy tenant does not keep its place. */
const MAX_MESSAGES_PER_JOB = 100;

export type NotifyDeps = Pick<Deps, 'db' | 'keyring' | 'egress' | 'publicUrl' | 'now'>;

/** Bound to the URL, as a sink's token is. */
export function secretPlace({
  tenantId,
  url,
}: Pick<CallApprovalWebhook, 'tenantId' | 'url'>): Parameters<Keyring['encrypt']>[0] {
  return { tenantId, serverId: tenantId, name: `call approval webhook ${url}` };
}

export function dueAt(nowMs: number): Prisma.CallApprovalWhereInput {
  return { status: 'waiting', expiresAt: { gt: new Date(nowMs) }, notifyAt: { lte: new Date(nowMs) } };
}

function toMessage({ publicUrl, now }: NotifyDeps, request: CallApproval): { id: string; json: string } {
  const { id, tenantId, serverId, tool, route, caller, approverRole, expiresAt } = describeCallApproval(request, now());
  const url = callApprovalUrl(publicUrl, request);
  const data = { id, url, tenantId, serverId, tool, route, caller, approverRole, expiresAt };
  return {
    id: `msg_${id}`,
    json: JSON.stringify({ type: 'call_approval.requested', timestamp: request.createdAt, data }),
  };
}

/** Nothing when the receiver has it, or wants no more. */
function nextAttempt({ notifyFailures }: CallApproval, failure: Failure | undefined, nowMs: number): Date | null {
  if (!failure || failure.cause === 'gone') return null;
  const backOffMs = Math.min(FIRST_RETRY_MS * 2 ** notifyFailures, MAX_RETRY_MS);
  return new Date(nowMs + Math.max(backOffMs, failure.retryAfterMs ?? 0));
}

/** Resolves with whether to go on to the next. */
async function notifyOfOne(deps: NotifyDeps, tenantId: string, signal: AbortSignal): Promise<boolean> {
  const { db, keyring, egress, now } = deps;
  const { request, webhook } = await db.asTenant(tenantId, async (tx) => ({
    request: await tx.callApproval.findFirst({ where: { tenantId, ...dueAt(now()) }, orderBy: { notifyAt: 'asc' } }),
    webhook: await tx.callApprovalWebhook.findUnique({ where: { tenantId } }),
  }));
  if (!request) return false;
  if (!webhook) {
    const where = { tenantId, ...dueAt(now()) };
    await db.asTenant(tenantId, (tx) => tx.callApproval.updateMany({ where, data: { notifyAt: null } }));
    return false;
  }

  const { url } = webhook;
  const token = keyring.decrypt(secretPlace(webhook), webhook.ciphertext);
  const policy = await loadTenantPolicy(db, tenantId);
  const failure = await sendWebhook({ egress, policy, url, token, now, signal }, toMessage(deps, request));
  await db.asTenant(tenantId, async (tx) => {
    await tx.callApproval.updateMany({
      where: { id: request.id },
      data: { notifyAt: nextAttempt(request, failure, now()), notifyFailures: { increment: failure ? 1 : 0 } },
    });
    await tx.callApprovalWebhook.updateMany({
      where: { tenantId, url },
      data: failure ? { lastError: failure.message } : { lastError: null, lastDeliveredAt: new Date(now()) },
    });
  });
  return !failure;
}

export async function notifyTenant(deps: NotifyDeps, tenantId: string, signal: AbortSignal): Promise<void> {
  for (let sent = 0; sent < MAX_MESSAGES_PER_JOB && !signal.aborted; sent++) {
    if (!(await notifyOfOne(deps, tenantId, signal))) return;
  }
}
