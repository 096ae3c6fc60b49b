// A session is never shared: its key names the principal. Each node keeps its own, and evicts the least used.
import type { Notices, Topic } from '@fusegate/platform';
import type { Egress } from '@fusegate/platform/egress';
import { Session } from '@fusegate/platform/remote';
import { isRecord, type Call, type Principal } from '@fusegate/sdk/contracts';
import { LRUCache } from 'lru-cache';
import type { Cache } from '../directory/cache.ts';
import type { Server } from '../directory/servers.ts';
import { relayLogs } from './logs.ts';
import type { RemoteTarget } from './release.ts';

const MAX_SESSIONS = { tenant: 1000, node: 10_000 };
const IDLE_MS = 15 * 60_000;
/** All that the gateway can pass on. */
const PASSED = { elicitation: ['form', 'url'], sampling: ['tools'], roots: [] };

export interface Sessions {
  sessionFor(target: RemoteTarget, call: Call): Session;
  close(): void;
}

export interface SessionDeps {
  egress: Egress;
  relay: Topic;
  notices: Notices;
  servers: Pick<Cache<Server>, 'load'>;
}

interface Kept extends Pick<RemoteTarget, 'serverId' | 'version'> {
  session: Session;
  principal: Principal;
}

/** A person's version begins with the server's. */
function isCurrent({ version, principal }: Kept, server: Server | undefined): boolean {
  const upstream = server?.release?.upstream;
  return upstream !== undefined && version.startsWith(upstream.version) && !server?.whyClosed(principal.id);
}

function passedCapabilities(declared: Call['capabilities'] = {}): Record<string, Record<string, object>> {
  return Object.fromEntries(
    Object.entries(PASSED).flatMap(([name, members]) => {
      const has = declared[name];
      if (!isRecord(has)) return [];
      return [[name, Object.fromEntries(members.filter((member) => member in has).map((member) => [member, {}]))]];
    }),
  );
}

export function createSessions(
  { egress, relay, notices, servers }: SessionDeps,
  onListChanged: (serverId: string) => void,
  max = MAX_SESSIONS,
): Sessions {
  /** Each tenant's keys, the least used first. */
  const byTenant = new Map<string, Set<string>>();
  const sessions = new LRUCache<string, Kept>({
    max: max.node + 1,
    ttl: IDLE_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose({ session, principal: { tenantId } }, key) {
      session.retire();
      const keys = byTenant.get(tenantId);
      if (keys?.delete(key) && keys.size === 0) byTenant.delete(tenantId);
    },
  });

  async function check(key: string, kept: Kept): Promise<void> {
    const server = await servers.load(`${kept.principal.tenantId}/${kept.serverId}`);
    if (!isCurrent(kept, server) && sessions.peek(key) === kept) sessions.delete(key);
  }

  // An idle session still connects to its upstream, with the headers and the host list that it began with.
  notices.listen((id) => {
    for (const [key, kept] of sessions.entries().toArray()) {
      const { serverId, principal } = kept;
      if (principal.kind === 'token' && principal.id === id) sessions.delete(key);
      else if (id === serverId || id === principal.tenantId) check(key, kept).catch(() => {});
    }
  });

  /** A full node takes from the tenant that has most, so that no tenant can push out a smaller one. */
  function makeRoom(own: Set<string>): void {
    if (own.size <= max.tenant && sessions.size <= max.node) return;
    const [leastUsed = ''] = byTenant.values().reduce((most, keys) => (keys.size > most.size ? keys : most), own);
    sessions.delete(leastUsed);
  }

  return {
    sessionFor(target, { principal, capabilities: declared }) {
      const { serverId, version } = target;
      const { tenantId } = principal;
      // A 2025 upstream hears of a client's capabilities once, when the session begins.
      const capabilities = passedCapabilities(declared);
      const key = JSON.stringify([serverId, version, principal.id, capabilities]);
      let session = sessions.get(key)?.session;
      if (!session || session.isRetired) {
        session = new Session(egress, target, {
          capabilities,
          onListChanged: () => onListChanged(serverId),
          onLog: relayLogs(relay, serverId, principal.id),
        });
        sessions.set(key, { session, serverId, version, principal });
      }
      const keys = byTenant.get(tenantId) ?? new Set();
      keys.delete(key);
      byTenant.set(tenantId, keys.add(key));
      makeRoom(keys);
      return session;
    },
    close: () => sessions.clear(),
  };
}
