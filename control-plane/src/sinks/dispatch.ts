// Turns sinks that have something to send into jobs. The cursors say what is due, so any job may be lost.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Backends } from '@fusegate/platform';
import { CHECKPOINT_EVERY_MS, deliver, type Lane } from './deliver.ts';
import type { SinkDeps } from './open.ts';

const POLL_MS = 250;
/** With no sink enabled. A notice ends this wait, which only bounds the loss of one. */
const IDLE_MS = 10_000;
/** Sinks that fail have jobs of their own, so that however many hang, they take no place from one that works. */
const CONCURRENCY: Record<Lane, number> = { sinks: 128, 'failing-sinks': 64 };

type DispatchDeps = SinkDeps & Pick<Backends, 'jobs' | 'notices'>;

/** Resolves with whether any sink is enabled. */
async function addDueJobs({ db, jobs, now }: DispatchDeps): Promise<boolean> {
  const [at, checkpointedBy] = [new Date(now()), new Date(now() - CHECKPOINT_EVERY_MS)];
  const [found] = await db.unscoped.$queryRaw<{ due: [Lane, string][] | null; isAnyEnabled: boolean }[]>`
    SELECT count(*) > 0 AS "isAnyEnabled",
      json_agg(ARRAY[CASE WHEN failures > 0 THEN 'failing-sinks' ELSE 'sinks' END, id::text]) FILTER (
        WHERE coalesce(retry_at <= ${at}, true) AND (
          delivered_seq < h.seq
          OR checkpoint_seq < delivered_seq AND coalesce(checkpoint_at <= ${checkpointedBy}, true))
      ) AS due
    FROM sinks LEFT JOIN audit_heads h USING (tenant_id) WHERE enabled`;
  await Promise.all(found?.due?.map(([lane, sinkId]) => jobs.add(lane, sinkId)) ?? []);
  return found?.isAnyEnabled ?? false;
}

/** For the `jobs` role. */
export function startSinks(deps: DispatchDeps): AsyncDisposable {
  const running = new AsyncDisposableStack();
  const underWay = new Map<string, AbortController>();
  for (const lane of ['sinks', 'failing-sinks'] as const) {
    const concurrency = CONCURRENCY[lane];
    running.use(
      deps.jobs.work(lane, { concurrency }, (sinkId, signal) => deliver(deps, { sinkId, lane, signal, underWay })),
    );
  }

  const stopping = new AbortController();
  let noticed = new AbortController();
  deps.notices.listen((notice) => (underWay.get(notice)?.abort(), noticed.abort()));

  async function poll(): Promise<void> {
    let wasFailing = false;
    while (!stopping.signal.aborted) {
      noticed = new AbortController();
      let isIdle = false;
      try {
        isIdle = !(await addDueJobs(deps));
        wasFailing = false;
      } catch (err) {
        if (!wasFailing) deps.log.error({ err }, 'cannot start deliveries to sinks; they resume by themselves');
        wasFailing = true;
      }
      // The only rejection is the abort.
      await sleep(isIdle ? IDLE_MS : POLL_MS, undefined, isIdle ? { signal: noticed.signal } : {}).catch(() => {});
    }
  }

  const polling = poll();
  running.defer(() => (stopping.abort(), noticed.abort(), polling));
  return running;
}
