// The step of the call path at which a call waits for a person. It gives a claim only for a request that a person
// approved, that has not expired and that no other call holds. What it cannot decide, it refuses.
import {
  CALL_APPROVAL_WEBHOOK_JOB,
  callApprovalUrl,
  unavailable,
  type Admission,
  type Backends,
} from '@fusegate/platform';
import type { Tx } from '@fusegate/prisma';
import { Fault, type Call } from '@fusegate/sdk/contracts';
import type { CallFacts, CallRecord } from '../call-record.ts';
import { admitOwn } from '../policy/own-limit.ts';
import { describeRound, holdClaim, takeClaim, type Claim, type ClaimDeps } from './claim.ts';
import { findOrRequest, type Request } from './requests.ts';
import { subjectOf, type ClearedCall, type Subject } from './subject.ts';
import type { Terms } from './terms.ts';

export interface CallApprovalDeps extends ClaimDeps, Admission {
  jobs: Backends['jobs'];
  publicUrl: string;
}

type Round = Pick<Call, 'requestState' | 'inputResponses'>;

/** A waiting call spends no admin's limit, yet each try reads the database, so tries have a limit of their own. */
const TRIES = { what: 'calls that need approval', perMinute: 600 };

/** A call that brings answers goes on under the approval that it began with, and never under a new one. */
async function findBegun({ keyring, now }: ClaimDeps, tx: Tx, subject: Subject, round: Round): Promise<Request> {
  const { tenantId } = subject;
  const fingerprint = { in: subject.fingerprints };
  const nextRound = { in: keyring.digestUnderEveryKey(tenantId, describeRound(round)) };
  const request = await tx.callApproval.findFirst({
    where: { tenantId, fingerprint, status: 'used', nextRound, expiresAt: { gt: new Date(now()) } },
  });
  if (request) return request;
  const message =
    'No approved call is waiting for these answers: it has gone on or ended, or they are not the ones it asked for. ' +
    'This try did not run. To make the call anew, send it without "requestState" and "inputResponses".';
  throw new Fault('call_approval_used', message);
}

function explain({ publicUrl }: CallApprovalDeps, request: Request): Fault {
  const { status, reason, approverRole, allowSelf } = request;
  const until = request.expiresAt.toISOString();
  if (status === 'waiting') {
    const who = `someone with the role "${approverRole}" or higher${allowSelf ? '' : ', other than the caller'}`;
    return new Fault(
      'call_awaits_approval',
      `This call has not run: it is waiting for a person to approve it. Give the user this link, for ${who}:\n` +
        `${callApprovalUrl(publicUrl, request)}\n` +
        'Once it is approved, make the same call again with exactly the same arguments, and it will run once. ' +
        `Do not try to get the same done in another way. The request expires at ${until}.`,
    );
  }
  if (status === 'denied') {
    const why = reason ? `Their reason: ${JSON.stringify(reason)}.` : 'They gave no reason.';
    return new Fault(
      'call_denied',
      `A person denied this call, so it has not run. ${why} Tell the user, and do not try it again.`,
    );
  }
  const message =
    'Another try of this very call has taken its approval, so this one did not run. Look at the outcome of that try before you repeat it.';
  return new Fault('call_approval_used', message);
}

/** Resolves with a fault when the call may not run now. Never rejects. */
export async function claimApproval(
  deps: CallApprovalDeps,
  facts: CallFacts & { client: Round },
  { record, ...call }: ClearedCall & { terms: Terms; record: CallRecord },
): Promise<Claim | Fault> {
  const { db, keyring, now } = deps;
  const { callId, client } = facts;
  const isLaterRound = client.requestState !== undefined || Object.keys(client.inputResponses ?? {}).length > 0;
  try {
    await admitOwn(deps, facts, TRIES);
    const subject = subjectOf(keyring, facts, call);
    const { request, isNew, isClaimed } = await db.asTenant(subject.tenantId, async (tx) => {
      const found: { request: Request; isNew?: true } = isLaterRound
        ? { request: await findBegun(deps, tx, subject, client) }
        : await findOrRequest(tx, subject, { keyring, callId, nowMs: now() });
      const isOpen = isLaterRound || found.request.status === 'approved';
      return { ...found, isClaimed: isOpen && (await takeClaim(tx, found.request, callId, now())) };
    });
    // A job that is lost is added again by the sweep.
    if (isNew && request.notifyAt) deps.jobs.add(CALL_APPROVAL_WEBHOOK_JOB, request.tenantId).catch(() => {});

    const { id, deciderId, deciderName } = request;
    const approver = isClaimed && deciderId && deciderName ? { id: deciderId, name: deciderName } : undefined;
    record.callApproval = { id, approver };
    return isClaimed ? holdClaim(deps, { request, subject, callId }) : explain(deps, request);
  } catch (error) {
    if (error instanceof Fault) return error;
    deps.log.error({ err: error, callId }, "could not look up a call's approval");
    return unavailable("This call needs a person's approval, which cannot be looked up just now.", error);
  }
}
