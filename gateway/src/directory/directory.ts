import type { Log, Notices } from '@fusegate/platform';
import { loadAgent, type Agent } from './agents.ts';
import { createCache, type Cache } from './cache.ts';
import type { ReleaseDeps } from './release.ts';
import { loadServer, type Server } from './servers.ts';

export interface Directory {
  /** By token digest. */
  agents: Cache<Agent>;
  /** By `Agent.serverKey`. */
  servers: Cache<Server>;
}

export function createDirectory(deps: ReleaseDeps & { notices: Notices; now: () => number; log: Log }): Directory {
  const { db, notices, now, log } = deps;
  const agents = createCache<Agent>({
    maxEntries: 100_000,
    load: (digest) => loadAgent(db, digest),
    dependsOn: ({ principal }) => [principal.id],
    now,
    log,
  });
  const servers = createCache<Server>({
    maxEntries: 20_000,
    load(key, previous) {
      const [tenantId = '', serverId = ''] = key.split('/');
      return loadServer(deps, { tenantId, serverId }, previous);
    },
    dependsOn: ({ id, tenantId }) => [id, tenantId],
    now,
    log,
  });
  notices.listen((id) => {
    agents.forget(id);
    servers.forget(id);
  });
  return { agents, servers };
}
