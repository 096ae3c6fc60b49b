import type { Log, Notices } from '@fusegate/platform';
import type { Passes } from '../auth/passes.ts';
import { memberIdsOf } from '../virtual/compose.ts';
import { loadWithMembers } from '../virtual/load.ts';
import { createCache, type Cache } from './cache.ts';
import type { ReleaseDeps } from './release.ts';
import { createRowReader } from './rows.ts';
import type { Server } from './servers.ts';

export interface Directory {
  passes: Passes;
  /** By `Agent.serverKey`. */
  servers: Cache<Server>;
}

export function createDirectory(
  deps: ReleaseDeps & { passes: Passes; notices: Notices; now: () => number; log: Log },
): Directory {
  const { passes, notices, now, log } = deps;
  const readRows = createRowReader(deps.db);
  const servers: Cache<Server> = createCache<Server>({
    maxEntries: 20_000,
    load(key, previous) {
      const [tenantId = '', serverId = ''] = key.split('/');
      return loadWithMembers({ ...deps, servers, readRows }, { tenantId, serverId }, previous);
    },
    dependsOn: (server) => [server.id, server.tenantId, ...memberIdsOf(server)],
    now,
    log,
  });
  notices.listen((id) => servers.forget(id));
  return { passes, servers };
}
