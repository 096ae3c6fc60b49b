// The job of one sink. The cursor moves only over what the sink has taken or refused for good, and only from where the
// round began: so a crash, a second node or a change in between can repeat events, and can never skip one.
import { randomUUIDv7 } from 'node:crypto';
import type { Prisma, Sink, Tx } from '@fusegate/prisma';
import { recordChange } from '../audit/change.ts';
import { readCheckpoint, readEntries } from './entries.ts';
import { openChannel, revisionOf, type SinkDeps } from './open.ts';
import { runRound, type Progress } from './round.ts';

export const CHECKPOINT_EVERY_MS = 10_000;
/** The cursor is saved this often, which bounds what a crash repeats. */
const ROUND_MS = 1000;
/** Then a sink that is catching up makes way for others. */
const ROUNDS_PER_JOB = 10;
const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 30_000;
const MAX_SET_ASIDE = 10_000;

export type Lane = 'sinks' | 'failing-sinks';

function backOffMs(failures: number): number {
  return Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), LAST_RETRY_MS) * (1 - Math.random() / 2);
}

function toChanges(sink: Sink, progress: Progress, now: Date): Prisma.SinkUpdateManyMutationInput {
  const { seq, checkpointSeq, failure, triedSeq = null } = progress;
  const hasMoved = seq > sink.deliveredSeq;
  const moved = {
    ...(hasMoved && { deliveredSeq: seq, lastDeliveredAt: now }),
    ...(checkpointSeq && { checkpointSeq, checkpointAt: now }),
  };
  if (!failure) return { ...moved, failures: 0, retryAt: null, retrySeq: null };
  const failures = hasMoved ? 1 : sink.failures + 1;
  return {
    ...moved,
    failures,
    enabled: failure.cause !== 'gone',
    retryAt: new Date(now.getTime() + Math.max(backOffMs(failures), failure.retryAfterMs ?? 0)),
    retrySeq: triedSeq,
    lastError: failure.message,
    lastErrorAt: now,
  };
}

async function keepSetAside(tx: Tx, { id: sinkId, tenantId }: Sink, { setAside }: Progress): Promise<void> {
  await tx.sinkRejection.createMany({
    data: setAside.map((row) => ({ ...row, id: randomUUIDv7(), tenantId, sinkId })),
  });
  const tooOld = await tx.sinkRejection.findFirst({ where: { sinkId }, orderBy: { id: 'desc' }, skip: MAX_SET_ASIDE });
  if (tooOld) await tx.sinkRejection.deleteMany({ where: { sinkId, id: { lte: tooOld.id } } });
}

function save({ db, now }: SinkDeps, sink: Sink, progress: Progress): Promise<void> {
  const { id, tenantId, revision, deliveredSeq } = sink;
  const data = toChanges(sink, progress, new Date(now()));
  return db.asTenant(tenantId, async (tx) => {
    const { count } = await tx.sink.updateMany({ where: { id, revision, deliveredSeq }, data });
    if (count === 0) return;
    if (progress.setAside.length > 0) await keepSetAside(tx, sink, progress);
    if (progress.failure?.cause === 'gone') {
      await recordChange(tx, { actor: { kind: 'anonymous' }, tenantId }, { type: 'sink.disabled', sinkId: id });
    }
  });
}

async function attempt(deps: SinkDeps, sink: Sink, signal: AbortSignal): Promise<Progress> {
  const startedAtMs = deps.now();
  try {
    return await runRound({
      sink,
      channel: await openChannel(deps, sink, signal),
      readAfter: (seq) => readEntries(deps, sink, seq),
      checkpointAt: (seq) => readCheckpoint(deps, sink, seq),
      wantsCheckpoint: startedAtMs - (sink.checkpointAt?.getTime() ?? 0) >= CHECKPOINT_EVERY_MS,
      // One batch shows that a failing sink works again, and the other lane takes it from there.
      isOver: () => sink.failures > 0 || signal.aborted || deps.now() - startedAtMs >= ROUND_MS,
    });
  } catch (err) {
    deps.log.error({ err, sinkId: sink.id }, 'could not deliver to a sink');
    const failure = { message: "An internal error, which the operator's log explains." };
    return { seq: Number(sink.deliveredSeq), setAside: [], failure };
  }
}

interface Delivery {
  sinkId: string;
  lane: Lane;
  signal: AbortSignal;
  /** The rounds under way on this node, by revision. Aborting one frees the job's place. */
  underWay: Map<string, AbortController>;
}

export async function deliver(deps: SinkDeps, { sinkId, lane, signal, underWay }: Delivery): Promise<void> {
  for (let rounds = 0; rounds < ROUNDS_PER_JOB && !signal.aborted; rounds++) {
    const sink = await deps.db.unscoped.sink.findUnique({ where: { id: sinkId } });
    if (!sink?.enabled || (sink.retryAt?.getTime() ?? 0) > deps.now()) return;
    if (lane !== (sink.failures > 0 ? 'failing-sinks' : 'sinks')) return;
    const revised = new AbortController();
    underWay.set(revisionOf(sink), revised);
    const progress = await attempt(deps, sink, AbortSignal.any([signal, revised.signal]));
    underWay.delete(revisionOf(sink));
    // A request that we cut off ourselves is not the sink's failure.
    if (signal.aborted && progress.seq <= sink.deliveredSeq) return;
    await save(deps, sink, signal.aborted ? { ...progress, failure: undefined } : progress);
    if (!progress.isCutShort) return;
  }
}
