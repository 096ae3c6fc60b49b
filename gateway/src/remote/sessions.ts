// A session is never shared: its key names the principal. Each node keeps its own, and evicts the least used.
import type { Topic } from '@fusegate/platform';
import type { Egress } from '@fusegate/platform/egress';
import { Session } from '@fusegate/platform/remote';
import { isRecord, type Call } from '@fusegate/sdk/contracts';
import { LRUCache } from 'lru-cache';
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
  { egress, relay }: { egress: Egress; relay: Topic },
  onListChanged: (serverId: string) => void,
): Sessions {
  /** Each tenant's keys, the least used first. */
  const byTenant = new Map<string, Set<string>>();
  const sessions = new LRUCache<string, { session: Session; tenantId: string }>({
    max: MAX_SESSIONS.node,
    ttl: IDLE_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose({ session, tenantId }, key) {
      session.retire();
      const keys = byTenant.get(tenantId);
      if (keys?.delete(key) && keys.size === 0) byTenant.delete(tenantId);
    },
  });

  return {
    sessionFor(target, { principal, capabilities: declared }) {
      const { serverId } = target;
      const { tenantId } = target.network;
      // A 2025 upstream hears of a client's capabilities once, when the session begins.
      const capabilities = passedCapabilities(declared);
      const key = JSON.stringify([serverId, target.version, principal.id, capabilities]);
      let session = sessions.get(key)?.session;
      if (!session || session.isRetired) {
        session = new Session(egress, target, {
          capabilities,
          onListChanged: () => onListChanged(serverId),
          onLog: relayLogs(relay, serverId, principal.id),
        });
        sessions.set(key, { session, tenantId });
      }
      const keys = byTenant.get(tenantId) ?? new Set();
      keys.delete(key);
      byTenant.set(tenantId, keys.add(key));
      const [leastUsed = ''] = keys;
      if (keys.size > MAX_SESSIONS.tenant) sessions.delete(leastUsed);
      return session;
    },
    close: () => sessions.clear(),
  };
}
