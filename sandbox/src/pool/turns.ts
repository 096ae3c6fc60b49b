import { notStarted } from './faults.ts';

const MAX_WAITING_PER_TENANT = 32;

interface Turn {
  tenantId: string;
  begin(): void;
}

type TakeTurn = <Result>(tenantId: string, work: () => Promise<Result>) => Promise<Result>;

/** Runs a few jobs at once, and one at a time for each tenant, so that no tenant can take every place. */
export function createTurns(maxRunning: number): TakeTurn {
  const running = new Set<string>();
  const waiting = new Set<Turn>();

  function beginNext(justRan?: string): void {
    // The tenant that has just had a turn goes after the others.
    const inOrder = [...waiting].sort((a, b) => Number(a.tenantId === justRan) - Number(b.tenantId === justRan));
    const next = inOrder.find((turn) => !running.has(turn.tenantId));
    if (!next || running.size >= maxRunning) return;
    waiting.delete(next);
    running.add(next.tenantId);
    next.begin();
  }

  return async (tenantId, work) => {
    if ([...waiting].filter((turn) => turn.tenantId === tenantId).length >= MAX_WAITING_PER_TENANT) {
      throw notStarted('This tenant has too many deploys waiting.');
    }
    await new Promise<void>((begin) => {
      waiting.add({ tenantId, begin });
      beginNext();
    });
    try {
      return await work();
    } finally {
      running.delete(tenantId);
      beginNext(tenantId);
    }
  };
}
