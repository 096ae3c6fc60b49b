// An approval lets one call run. That call claims it, passes its limits, and spends it just before it runs; so a call
// that is refused gives it back, and the retries that lose the claim take nothing from any limit. Each step is one
// conditional update, which holds across nodes.
import { recordCallApproval, type Keyring, type Log } from '@fusegate/platform';
import type { Database, Tx } from '@fusegate/prisma';
import type { Call } from '@fusegate/sdk/contracts';
import { INPUT_WAIT_MS } from '../protocol/request-state.ts';
import type { Verdict } from '../verdict.ts';
import type { Request } from './requests.ts';
import type { Subject } from './subject.ts';

/** After this another call may take the claim, should its node have died. The first can then no longer spend it. */
const CLAIM_MS = 30_000;
/** A handler runs again in each round, so its caller cannot have rounds without end. */
const MAX_ROUNDS = 16;

export interface ClaimDeps {
  db: Database;
  keyring: Keyring;
  now: () => number;
  log: Log;
}

export interface Claim {
  /** The call may run once this resolves. */
  spend(): Promise<void>;
  /** Always called last, without a verdict if the call got no further than its limits. Never rejects. */
  settle(verdict: Verdict | undefined): Promise<void>;
}

interface Claimant {
  request: Request;
  subject: Subject;
  callId: string;
}

/** A later round is known by the state that it brings back, and by the requests that it answers. */
export function describeRound({
  requestState = '',
  inputResponses = {},
}: Pick<Call, 'requestState'> & { inputResponses?: object }): string {
  return JSON.stringify(['round', requestState, Object.keys(inputResponses).sort()]);
}

/** False when another call has it, or has had it since `request` was read. */
export async function takeClaim(
  tx: Tx,
  { id, status, rounds }: Request,
  callId: string,
  nowMs: number,
): Promise<boolean> {
  const { count } = await tx.callApproval.updateMany({
    where: { id, status, rounds, OR: [{ claimedUntil: null }, { claimedUntil: { lte: new Date(nowMs) } }] },
    data: { claimedBy: callId, claimedUntil: new Date(nowMs + CLAIM_MS) },
  });
  return count === 1;
}

export function holdClaim({ db, keyring, now, log }: ClaimDeps, { request, subject, callId }: Claimant): Claim {
  const { id, tenantId, status, rounds, nextRound, usedAt } = request;
  const { kind, id: principalId, name } = subject.principal;
  const by = { principal: { kind, id: principalId, name }, callId };
  const isFirstRound = rounds === 0;
  const mine = { id, claimedBy: callId };
  const unclaimed = { claimedBy: null, claimedUntil: null };

  async function spend(tx: Tx): Promise<void> {
    const { count } = await tx.callApproval.updateMany({
      where: { ...mine, status, rounds },
      data: { status: 'used', rounds: rounds + 1, nextRound: null, usedAt: usedAt ?? new Date(now()) },
    });
    if (count !== 1) throw new Error('the approval expired, or its claim did');
    if (isFirstRound) await recordCallApproval(tx, request, { step: 'used', ...by });
  }

  async function giveBack(tx: Tx): Promise<void> {
    const { count } = await tx.callApproval.updateMany({
      where: { ...mine, rounds: rounds + 1 },
      data: { status, rounds, nextRound, usedAt },
    });
    if (count === 1 && isFirstRound) await recordCallApproval(tx, request, { step: 'restored', ...by });
    await tx.callApproval.updateMany({ where: mine, data: unclaimed });
  }

  async function settle(verdict: Verdict | undefined): Promise<void> {
    if (!verdict || ('fault' in verdict && !verdict.hasRun)) return db.asTenant(tenantId, giveBack);
    if (!('inputRequests' in verdict) || rounds + 1 >= MAX_ROUNDS) return;
    const { requestState, inputRequests: inputResponses } = verdict;
    const data = {
      ...unclaimed,
      nextRound: keyring.digestArguments(tenantId, describeRound({ requestState, inputResponses })),
      expiresAt: new Date(now() + INPUT_WAIT_MS),
    };
    await db.asTenant(tenantId, (tx) => tx.callApproval.updateMany({ where: mine, data }));
  }

  return {
    spend: () => db.asTenant(tenantId, spend),
    settle: (verdict) =>
      settle(verdict).catch((err: unknown) => log.error({ err, callId }, 'could not settle an approval')),
  };
}
