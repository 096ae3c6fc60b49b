import type { Backends } from '@fusegate/platform';
import { REFRESH_JOB, Shares, type Owner } from '@fusegate/platform/remote';
import { refreshRemote, type RefreshDeps } from './refresh.ts';

const LOOK_EVERY_MS = 10_000;
/** So that one tenant's hung upstreams cannot take every place. */
const PER_TENANT = 16;
const CONCURRENCY = 128;

/** For the `jobs` role. */
export function startRemoteRefresh(deps: RefreshDeps, jobs: Backends['jobs']): AsyncDisposable {
  const { unscoped } = deps.db;
  const places = new Shares();
  const running = new AsyncDisposableStack();
  running.use(
    jobs.work(REFRESH_JOB, { concurrency: CONCURRENCY }, async (serverId, signal) => {
      const { tenantId } = await unscoped.remote.findUniqueOrThrow({ where: { serverId }, select: { tenantId: true } });
      const owners: Owner[] = [[tenantId, PER_TENANT]];
      if (places.take(owners, 1))
        await refreshRemote(deps, { tenantId, serverId, signal }).finally(() => places.giveBack(owners, 1));
      // Upstreams ask for checks too. One past its tenant's share is found by the next look.
      else await unscoped.remote.updateMany({ where: { serverId }, data: { dueAt: new Date(deps.now()) } });
    }),
  );
  running.use(
    jobs.repeat('find-due-remotes', LOOK_EVERY_MS, async () => {
      const due = await unscoped.$queryRaw<{ id: string }[]>`
        SELECT id FROM (
          SELECT s.id::text, row_number() OVER (PARTITION BY r.tenant_id ORDER BY due_at) AS place
          FROM remotes r JOIN servers s ON s.id = r.server_id JOIN tenants t ON t.id = r.tenant_id
          WHERE due_at <= ${new Date(deps.now())} AND s.enabled AND NOT t.suspended
        ) due WHERE place <= ${PER_TENANT}`;
      await Promise.all(due.map(({ id }) => jobs.add(REFRESH_JOB, id)));
    }),
  );
  return running;
}
