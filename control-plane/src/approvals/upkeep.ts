// Nothing depends on this for safety: whoever reads a request also reads its time.
import { CALL_APPROVAL_WEBHOOK_JOB, recordCallApproval, type Backends } from '@fusegate/platform';
import type { CallApprovalStatus } from '@fusegate/prisma';
import { dueAt, notifyTenant, type NotifyDeps } from './notify.ts';
import { OPEN } from './shapes.ts';

const SWEEP_EVERY_MS = 3000;
const PRUNE_EVERY_MS = 600_000;
/** The audit log keeps its events for longer. */
const KEPT_MS = 30 * 86_400_000;
const PAGE = 200;
const ENDED: CallApprovalStatus[] = ['denied', 'used', 'expired'];

/** Erases the arguments of what nobody decided, and ends the approvals that nobody used. */
async function expire({ db, now }: NotifyDeps, signal: AbortSignal): Promise<void> {
  const where = { status: { in: OPEN }, expiresAt: { lte: new Date(now()) } };
  for (let count = PAGE; count === PAGE && !signal.aborted;) {
    const overdue = await db.unscoped.callApproval.findMany({
      where,
      select: { id: true, tenantId: true },
      take: PAGE,
    });
    count = overdue.length;
    for (const { id, tenantId } of overdue) {
      await db.asTenant(tenantId, async (tx) => {
        const data = { status: 'expired', ciphertext: null, notifyAt: null } as const;
        const [expired] = await tx.callApproval.updateManyAndReturn({ where: { id, ...where }, data });
        if (expired) await recordCallApproval(tx, expired, { step: 'expired', wasApproved: !!expired.decidedAt });
      });
    }
  }
}

async function addDueWebhooks({ db, now }: NotifyDeps, jobs: Backends['jobs']): Promise<void> {
  const due = await db.unscoped.callApproval.groupBy({ by: ['tenantId'], where: dueAt(now()) });
  await Promise.all(due.map(({ tenantId }) => jobs.add(CALL_APPROVAL_WEBHOOK_JOB, tenantId)));
}

/** In pages, since one long statement would stall the embedded database, or time out and never get done. */
export async function prune({ db, now }: Pick<NotifyDeps, 'db' | 'now'>, signal: AbortSignal): Promise<void> {
  const where = { status: { in: ENDED }, expiresAt: { lt: new Date(now() - KEPT_MS) } };
  for (let count = PAGE; count === PAGE && !signal.aborted;) {
    ({ count } = await db.unscoped.callApproval.deleteMany({ where, limit: PAGE }));
  }
}

/** For the `jobs` role. */
export function startCallApprovals(deps: NotifyDeps, jobs: Backends['jobs']): AsyncDisposable {
  const running = new AsyncDisposableStack();
  running.use(
    jobs.work(CALL_APPROVAL_WEBHOOK_JOB, { concurrency: 64 }, (tenantId, signal) =>
      notifyTenant(deps, tenantId, signal),
    ),
  );
  running.use(
    jobs.repeat('sweep-call-approvals', SWEEP_EVERY_MS, (signal) =>
      Promise.all([expire(deps, signal), addDueWebhooks(deps, jobs)]),
    ),
  );
  running.use(jobs.repeat('prune-call-approvals', PRUNE_EVERY_MS, (signal) => prune(deps, signal)));
  return running;
}
