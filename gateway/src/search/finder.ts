// Searches run in the gateway's own thread, on catalogues and queries that tenants choose. So each tenant's searches
// take turns, a step at a time and with rests between, and the indexes of all tenants share a bounded cache.
import { unavailable, type Log } from '@fusegate/platform';
import { LRUCache } from 'lru-cache';
import type { Catalog, Offer } from '../catalog.ts';
import type { Server } from '../directory/servers.ts';
import { createChores } from '../streams/chores.ts';
import { sizeOfIndex, ToolIndex, type Steps } from './tool-index.ts';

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
    sizeCalculation: ({ catalog }) => Math.min(MAX_INDEX_BYTES, sizeOfIndex(catalog.lists.tool)),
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

  return ({ id, tenantId, catalog }, query, among) => {
    let kept = byServer.get(id);
    if (kept?.catalog !== catalog) byServer.set(id, (kept = { catalog, index: new ToolIndex(catalog.lists.tool) }));
    return pace(tenantId, kept.index.search(query, new Set(among)));
  };
}
