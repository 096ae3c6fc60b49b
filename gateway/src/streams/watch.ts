// Everything that this node has open: running calls and listening streams. Each is ended when its principal loses
// access, kept alive while it is quiet, and told what other nodes relay to it.
import { Roster, toFault, type Log, type Notices, type Topic } from '@fusegate/platform';
import { Fault } from '@fusegate/sdk/contracts';
import type { RequestId } from '@modelcontextprotocol/server';
import { authenticate } from '../authenticate.ts';
import { memberIdsOf } from '../virtual/compose.ts';
import { loadServerOf, type Visit } from '../visit.ts';
import { createChores, type AddChore } from './chores.ts';

const TICK_MS = 5000;
const KEEP_ALIVE_TICKS = 3;
/** A call that takes longer becomes a stream, before a proxy's usual 60 s of silence are over. */
const SILENT_CALL_TICKS = 9;
/** Of one server's resources, that have changed and whose subscribers have yet to hear of it. */
const MAX_UPDATED = 10_000;
export const MAX_WAITING = { principal: 256, tenant: 4096, node: 16_384 };

/** `client` is a `clientKey`. */
export type Relayed = { serverId: string } & (
  | { kind: 'updated'; uri: string }
  | { kind: 'moved'; principalId: string }
  | { kind: 'cancel'; client: string; requestId: RequestId }
  | { kind: 'answer'; client: string; id: string; result: unknown }
  | { kind: 'ended'; client: string }
  | { kind: 'logged'; principalId: string; json: string }
);

export interface Watcher {
  /** Its agent and server are renewed by each check. */
  readonly visit: Visit;
  /** Set while it only waits, for changes or for the client, and runs no code. */
  isWaiting: boolean;
  ticks: number;
  /** Its principal still has access to the server. */
  onChecked(): void;
  onRelayed(message: Relayed): void;
  onUpdated?(uris: Set<string>): Promise<void>;
  end(fault: Fault): void;
}

export interface Watch {
  /** Gives the function that removes it. */
  add(watcher: Watcher): () => void;
  /** Marks a watcher as waiting, unless there are too many such. */
  startWaiting(watcher: Watcher): Fault | undefined;
  stopWaiting(watcher: Watcher): void;
  relay(message: Relayed): Promise<void>;
  addChore: AddChore;
}

type WatchDeps = Parameters<typeof authenticate>[0] & {
  notices: Notices;
  relay: Topic;
  stopping: AbortSignal;
  log: Log;
};

export function createWatch(deps: WatchDeps): Watch {
  const byServer = new Map<string, Roster<Watcher>>();
  /** The virtual servers among those. */
  const virtualIds = new Set<string>();
  let lastId = 0;
  const watchersOf = (serverId: string): Iterable<Watcher> => byServer.get(serverId)?.values() ?? [];
  const waiting = new Map<string, number>();
  const updated = new Map<string, Set<string>>();
  const addChore = createChores(deps.log);
  const all = (): Watcher[] => [...byServer.values()].flatMap((watchers) => [...watchers.values()]);
  const shuttingDown = (): Fault =>
    new Fault('unavailable', 'This gateway is shutting down. Connect again.', { retryAfterMs: 1000 });

  /** As against revoked. Only of a credential that `authenticate` has just refused. */
  function hasExpired({ agent: { principal, serverId }, credential: { token = '' } }: Visit): boolean {
    if (principal.kind === 'jwt') return Number(principal.claims?.exp) * 1000 <= deps.now();
    const pass = deps.directory.passes.peek(token, serverId);
    return pass !== undefined && pass.isListed && pass.endsAtMs > 0;
  }

  async function check(watcher: Watcher): Promise<void> {
    const { visit } = watcher;
    try {
      visit.agent = await authenticate(deps, visit.credential).catch((error: unknown) => {
        // A running call has a deadline, and may outlast its token.
        if (watcher.isWaiting || !hasExpired(visit)) throw error;
        return visit.agent;
      });
      visit.server = await loadServerOf(deps.directory, visit.agent);
      const closed = visit.server.whyClosed(visit.agent.principal.id);
      if (closed) watcher.end(new Fault('forbidden', closed));
      else watcher.onChecked();
    } catch (error) {
      const fault = toFault(error, deps.log);
      if (fault.code !== 'unavailable') watcher.end(fault);
    }
  }

  deps.notices.listen((id) => {
    for (const watcher of all()) {
      const { agent, server } = watcher.visit;
      const ids = [agent.principal.id, agent.connectionId, agent.providerId, server.id, server.tenantId];
      if (ids.includes(id) || memberIdsOf(server).has(id)) queueMicrotask(() => void check(watcher));
    }
  });

  /** Updates that come faster than they can be told are told together, and each only once. */
  function noteUpdate(serverId: string, uri: string): void {
    const known = updated.get(serverId);
    if (known && known.size < MAX_UPDATED) known.add(uri);
    if (known) return;
    const [first] = watchersOf(serverId);
    if (!first) return;
    const { tenantId } = first.visit.server;
    const uris = new Set([uri]);
    updated.set(serverId, uris);
    addChore(tenantId, () => {
      updated.delete(serverId);
      for (const watcher of watchersOf(serverId)) {
        if (watcher.onUpdated) addChore(tenantId, () => watcher.onUpdated?.(uris));
      }
    });
  }

  deps.relay.listen((json) => {
    const message: Relayed = JSON.parse(json);
    if (message.kind === 'updated') return noteUpdate(message.serverId, message.uri);
    for (const watcher of watchersOf(message.serverId)) watcher.onRelayed(message);
    if (message.kind !== 'moved') return;
    for (const serverId of virtualIds) {
      const [first] = watchersOf(serverId);
      if (!first || !memberIdsOf(first.visit.server).has(message.serverId)) continue;
      for (const watcher of watchersOf(serverId)) watcher.onRelayed(message);
    }
  });

  setInterval(() => {
    for (const [serverId, watchers] of byServer) {
      if (watchers.size > 0) continue;
      byServer.delete(serverId);
      virtualIds.delete(serverId);
    }
    for (const watcher of all()) {
      const { exchange } = watcher.visit;
      const ticks = ++watcher.ticks;
      // In case a notice was lost, or a token has expired.
      void check(watcher);
      if (ticks % KEEP_ALIVE_TICKS === 0 && (exchange.isStreaming || ticks >= SILENT_CALL_TICKS)) exchange.keepAlive();
    }
  }, TICK_MS).unref();

  deps.stopping.addEventListener('abort', () => {
    for (const watcher of all()) if (watcher.isWaiting) watcher.end(shuttingDown());
  });

  function placesOf({ visit: { agent, server } }: Watcher): [key: string, max: number][] {
    return [
      [`${server.tenantId} ${agent.principal.id}`, MAX_WAITING.principal],
      [server.tenantId, MAX_WAITING.tenant],
      ['', MAX_WAITING.node],
    ];
  }

  function setWaiting(watcher: Watcher, isWaiting: boolean): void {
    if (watcher.isWaiting === isWaiting) return;
    watcher.isWaiting = isWaiting;
    for (const [key] of placesOf(watcher)) {
      const count = (waiting.get(key) ?? 0) + (isWaiting ? 1 : -1);
      if (count > 0) waiting.set(key, count);
      else waiting.delete(key);
    }
  }

  return {
    addChore,
    add(watcher) {
      const [id, serverId] = [++lastId, watcher.visit.server.id];
      const watchers = byServer.get(serverId) ?? new Roster();
      if (watchers.size === 0) {
        byServer.set(serverId, watchers);
        if (watcher.visit.server.members) virtualIds.add(serverId);
      }
      watchers.add(id, watcher);
      return () => {
        setWaiting(watcher, false);
        watchers.delete(id);
      };
    },
    startWaiting(watcher) {
      if (deps.stopping.aborted) return shuttingDown();
      if (placesOf(watcher).every(([key, max]) => (waiting.get(key) ?? 0) < max)) {
        setWaiting(watcher, true);
        return undefined;
      }
      return new Fault('rate_limited', 'Too many streams are open. Close one, or try again in 30 seconds.', {
        retryAfterMs: 30_000,
      });
    },
    stopWaiting: (watcher) => setWaiting(watcher, false),
    relay: (message) => deps.relay.announce(JSON.stringify(message)),
  };
}
