// Retention removes only the start of a chain, and says so in the chain, so what is left still verifies.
import { formatEvent } from '@fusegate/platform';
import type { Deps } from '../deps.ts';
import { pruneUsage } from '../usage/roll-up.ts';
import { append, lockHead } from './append.ts';
import { headOf } from './chain.ts';
import { findSeqBefore } from './read.ts';

type PruneDeps = Pick<Deps, 'db' | 'now' | 'log'>;

const DAY_MS = 86_400_000;
/** The sealer waits for each step, and in embedded mode so do calls. */
const STEP_EVENTS = 20_000;

/** Tells whether it removed anything. It runs as the owner, since the tenant role may not delete what is sealed. */
async function pruneStep({ db, now }: PruneDeps, tenantId: string, retentionDays: number): Promise<boolean> {
  const expiredSeq = await findSeqBefore({ db }, tenantId, new Date(now() - retentionDays * DAY_MS));
  return db.unscoped.$transaction(async (tx) => {
    const head = await lockHead(tx, tenantId, 'wait');
    const row = await tx.auditHead.findUniqueOrThrow({ where: { tenantId } });
    const prunedSeq = Number(row.prunedSeq);
    if (row.heldUntil && row.heldUntil.getTime() > now()) return false;
    // The one event that is left of an idle log is the last pruning's own.
    if (!head || row.retentionDays !== retentionDays || head.seq - prunedSeq <= 1) return false;
    const last = await tx.auditBlock.findFirst({
      where: { tenantId, lastSeq: { gt: prunedSeq, lte: Math.min(expiredSeq, prunedSeq + STEP_EVENTS) } },
      orderBy: { lastSeq: 'desc' },
    });
    if (!last) return false;

    const { seq, hash } = headOf(last.records);
    const event = formatEvent({ type: 'audit.pruned', tenantId, throughSeq: seq, throughHash: hash, retentionDays });
    await append(tx, head, { events: [event], batchIds: [] });
    await tx.auditBlock.deleteMany({ where: { tenantId, lastSeq: { gt: prunedSeq, lte: seq } } });
    await tx.auditSpan.deleteMany({ where: { tenantId, lastSeq: { lte: seq } } });
    await tx.auditCheckpoint.deleteMany({ where: { tenantId, size: { lt: seq } } });
    await tx.auditHead.update({ where: { tenantId }, data: { prunedSeq: seq, prunedHash: hash } });
    return true;
  });
}

/** Removes the events and the usage that have outlived their time. One log that fails holds up no other. */
export async function pruneAuditLogs(deps: PruneDeps, signal: AbortSignal): Promise<void> {
  const logs = await deps.db.unscoped.auditHead.findMany({ select: { tenantId: true, retentionDays: true } });
  for (const { tenantId, retentionDays } of logs) {
    if (signal.aborted) return;
    try {
      while (!signal.aborted && (await pruneStep(deps, tenantId, retentionDays)));
      await pruneUsage(deps.db, tenantId, deps.now());
    } catch (error) {
      deps.log.error({ err: error, tenantId }, 'could not prune an audit log');
    }
  }
}
