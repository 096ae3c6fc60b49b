import { argumentsPlace } from '@fusegate/platform';
import type { CallApproval } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { notFound } from '../access/guard.ts';
import { requireRole } from '../access/roles.ts';
import { timeSchema } from '../api/shapes.ts';
import { recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { toAuthor } from '../releases/authors.ts';
import { mayDeny, whyNotCallApprover, type Decider } from './approvers.ts';
import { callApprovalSchema, describeCallApproval, OPEN } from './shapes.ts';

export type CallApprovalScope = Decider & { tenantId: string; callApprovalId: string };

export const reviewSchema = callApprovalSchema.extend({
  argumentsJson: z.string().nullable().describe('As they will run. Only while it waits, and only for an approver'),
  makerName: z.string().nullable().describe('Of the person who made the token that called'),
  isRedacted: z.boolean().describe('Whether DLP changed the arguments that the caller sent'),
  sameCallRanAt: timeSchema.nullable().describe('When this very call last ran, on an earlier approval'),
  whyNotYou: z.string().nullable().describe('Null when you may approve it'),
  mayDeny: z.boolean(),
});

async function findRequest({ db }: Deps, { tenantId, callApprovalId: id }: CallApprovalScope): Promise<CallApproval> {
  const request = await db.asTenant(tenantId, (tx) => tx.callApproval.findUnique({ where: { id } }));
  if (!request) throw notFound('call approval');
  return request;
}

export async function review(deps: Deps, scope: CallApprovalScope): Promise<z.output<typeof reviewSchema>> {
  const request = await findRequest(deps, scope);
  const { id, tenantId, fingerprint, ciphertext, isRedacted } = request;
  const described = describeCallApproval(request, deps.now());
  const whyNotYou = (await whyNotCallApprover(deps, scope, request)) ?? null;
  const earlier = await deps.db.asTenant(tenantId, (tx) =>
    tx.callApproval.aggregate({ where: { tenantId, fingerprint, id: { lt: id } }, _max: { usedAt: true } }),
  );
  const { kind, personId } = described.caller;
  const maker =
    kind === 'token' && personId ? await deps.db.unscoped.person.findUnique({ where: { id: personId } }) : null;
  const isReadable = ciphertext && described.status === 'waiting' && !whyNotYou;
  return {
    ...described,
    argumentsJson: isReadable ? deps.keyring.decrypt(argumentsPlace(request), ciphertext) : null,
    makerName: maker?.name ?? null,
    isRedacted,
    sameCallRanAt: earlier._max.usedAt,
    whyNotYou,
    mayDeny: mayDeny(scope.actor, request),
  };
}

/** A decision erases the arguments. A denial is final, and also withdraws an approval that is not yet spent. */
function decide(
  { db, now }: Deps,
  { actor }: Decider,
  { id, tenantId, serverId, tool, expiresAfterMs }: CallApproval,
  { status, reason }: { status: 'approved' | 'denied'; reason?: string },
): Promise<CallApproval> {
  const { personId: deciderId, name: deciderName } = toAuthor(actor);
  const decidedAt = new Date(now());
  const expiresAt = new Date(decidedAt.getTime() + expiresAfterMs);
  return db.asTenant(tenantId, async (tx) => {
    const [decided] = await tx.callApproval.updateManyAndReturn({
      where: { id, status: status === 'denied' ? { in: OPEN } : 'waiting', expiresAt: { gt: decidedAt } },
      data: { status, reason, deciderId, deciderName, decidedAt, expiresAt, ciphertext: null, notifyAt: null },
    });
    if (!decided) throw new Fault('conflict', 'This call no longer waits: it was decided, or has expired.');
    const change = { type: `call_approval.${status}`, tool, callApproval: { id }, reason };
    await recordChange(tx, { actor, tenantId, serverId }, change);
    return decided;
  });
}

export async function approveCall(deps: Deps, scope: CallApprovalScope): Promise<CallApproval> {
  const request = await findRequest(deps, scope);
  const whyNot = await whyNotCallApprover(deps, scope, request);
  if (whyNot) throw new Fault('forbidden', whyNot);
  return decide(deps, scope, request, { status: 'approved' });
}

export async function denyCall(deps: Deps, scope: CallApprovalScope, reason?: string): Promise<CallApproval> {
  const request = await findRequest(deps, scope);
  requireRole(scope.actor, request.approverRole);
  return decide(deps, scope, request, { status: 'denied', reason });
}
