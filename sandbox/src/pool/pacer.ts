const JOBS_PER_TURN = 4;
const MAX_WAITING = 512;

/**
 * Runs jobs in order, a few to each turn of the event loop, so that one connector's burst lets other tenants' calls
 * through. A lone job does not wait. The queue is bounded: past its cap, each job that joins pushes the oldest out to run.
 */
export function createPacer(): (job: () => void) => void {
  const waiting: (() => void)[] = [];
  let started = 0;

  function runNext(): void {
    if (started++ === 0) setImmediate(beginTurn);
    waiting.shift()?.();
  }

  function beginTurn(): void {
    started = 0;
    for (let left = Math.min(waiting.length, JOBS_PER_TURN); left > 0; left--) runNext();
  }

  return (job) => {
    waiting.push(job);
    if (started < JOBS_PER_TURN || waiting.length > MAX_WAITING) runNext();
  };
}
