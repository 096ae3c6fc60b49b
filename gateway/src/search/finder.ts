// Searches run in the gateway's own thread, on catalogues and queries that tenants choose. So each tenant's searches
// take turns, a step at a time and with rests between, and the indexes of all tenants share a bounded cache.
import { unavailable, type Log } from '@fusegate/platform';
import { LRUCache } from 'lru-cache';
import type { Catalog, Offer } from '../catalog.ts';
import type { Server } from '../directory/servers.ts';
import { createChores } from '../streams/chores.ts';
import { ToolIndex, type Steps } from './tool-index.ts';

const MAX_INDEX_BYTES = 256 * 2 ** 20;
const IDLE_MS = 60 * 60_000;
const DEADLINE_MS = 20_000;

/** The best of `among` first. Rejects with a Fault when it takes too long. */
export type Finder = (
  server: Pick<Server, 'id' | 'tenantId' | 'catalog'>,
  query: string,
  among: Offer[],
) => Promise<Offer[]>;

export function createFinder({ log, now }: { log: Log; now: () => number }): Finder {
  const addChore = createChores(log);
  const byServer = new LRUCache<string, { catalog: Catalog; index: ToolIndex }>({
    maxSize: MAX_INDEX_BYTES,
    sizeCalculation: ({ index }) => Math.min(MAX_INDEX_BYTES, index.bytes),
    ttl: IDLE_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  });

  function pace<Result>(tenantId: string, steps: Steps<Result>): Promise<Result> {
    const deadlineMs = now() + DEADLINE_MS;
    const { promise, resolve, reject } = Promise.withResolvers<Result>();
    const takeStep = (): void => {
      try {
        if (now() > deadlineMs) throw unavailable("This tenant's searches have fallen behind.");
        const step = steps.next();
        if (step.done) resolve(step.value);
        else addChore(tenantId, takeStep);
      } catch (error) {
        reject(error);
      }
    };
    addChore(tenantId, takeStep);
    return promise;
  }

  return async ({ id, tenantId, catalog }, query, among) => {
    const kept = byServer.get(id);
    const index = kept?.catalog === catalog ? kept.index : new ToolIndex(catalog.lists.tool);
    // Each `set` weighs the index anew.
    byServer.set(id, { catalog, index });
    try {
      return await pace(tenantId, index.search(query, new Set(among)));
    } finally {
      if (byServer.peek(id)?.index === index) byServer.set(id, { catalog, index });
    }
  };
}
