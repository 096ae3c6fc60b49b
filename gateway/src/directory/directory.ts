import { getHeapStatistics } from 'node:v8';
import type { Log, Notices } from '@fusegate/platform';
import type { Passes } from '../auth/passes.ts';
import { memberIdsOf } from '../virtual/compose.ts';
import { loadWithMembers } from '../virtual/load.ts';
import { createCache, type Cache } from './cache.ts';
import type { ReleaseDeps } from './release.ts';
import { createRowReader } from './rows.ts';
import type { Server } from './servers.ts';
import { createStampReader } from './stamps.ts';
import { weighServer } from './weight.ts';

const MAX_SERVERS = 100_000;
const HEAP_SHARE = 0.25;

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
  const readStamp = createStampReader(deps.db);
  const stamps = new WeakMap<Server, string>();

  async function load(key: string, previous: Server | undefined): Promise<Server | undefined> {
    const [tenantId = '', serverId = ''] = key.split('/');
    // Before the rows, so that a change between the two reads is read once more, and never missed.
    const stamp = await readStamp(serverId);
    if (stamp === undefined) return undefined;
    if (previous && stamps.get(previous) === stamp) return previous;
    const server = await loadWithMembers({ ...deps, servers, readRows }, { tenantId, serverId }, previous);
    // A virtual server changes with its members, which have stamps of their own.
    if (server && server.kind !== 'virtual') stamps.set(server, stamp);
    return server;
  }

  const servers: Cache<Server> = createCache<Server>({
    maxEntries: MAX_SERVERS,
    room: { maxBytes: Math.floor(HEAP_SHARE * getHeapStatistics().heap_size_limit), weigh: weighServer },
    load,
    dependsOn: (server) => [server.id, server.tenantId, ...memberIdsOf(server)],
    now,
    log,
  });
  notices.listen((id) => servers.forget(id));
  return { passes, servers };
}
