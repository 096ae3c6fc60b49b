// One change, or one tick, can mean work for each of a tenant's thousands of streams. That work is done one piece at a
// time with rests between, so that it takes a bounded share of this node and its stores.
import { setTimeout as rest } from 'node:timers/promises';
import type { Log } from '@fusegate/platform';

const WORK_MS = 1;
const RESTS_PER_WORK = 4;
/** A longer chore was waiting for a store, not working. */
const MAX_REST_MS = 100;

type Chore = () => Promise<void> | void;

/** A chore that is already waiting is not added again. */
export type AddChore = (tenantId: string, chore: Chore) => void;

export function createChores(log: Log): AddChore {
  const queues = new Map<string, Set<Chore>>();

  async function workThrough(tenantId: string, queue: Set<Chore>): Promise<void> {
    let startedAtMs = performance.now();
    for (const chore of queue) {
      queue.delete(chore);
      await Promise.try(chore).catch((err: unknown) => log.warn({ err }, 'could not tell a client of a change'));
      const workedMs = performance.now() - startedAtMs;
      if (workedMs < WORK_MS) continue;
      await rest(Math.min(workedMs * RESTS_PER_WORK, MAX_REST_MS));
      startedAtMs = performance.now();
    }
    queues.delete(tenantId);
  }

  return (tenantId, chore) => {
    const waiting = queues.get(tenantId);
    if (waiting) return void waiting.add(chore);
    const queue = new Set([chore]);
    queues.set(tenantId, queue);
    setImmediate(() => void workThrough(tenantId, queue));
  };
}
