// A job is only a name and a key. What there is to do lives in the database, so a job that is lost, or run again after
// a crash, loses nothing: whoever adds jobs looks at the database again and adds what is still due.
import type { Log } from '../log.ts';

const MAX_TICK_MS = 10_000;

/** `signal` aborts when the node stops, or can no longer be sure that the job is its own. */
export type RunJob = (key: string, signal: AbortSignal) => Promise<unknown>;

export interface Queue {
  /** With `onceInMs`, the key is also ignored for that long after it was last taken. */
  add(key: string, onceInMs?: number): Promise<void>;
  /** `run` never rejects, and `stop` has aborted every signal by the time it first waits. */
  work(run: RunJob, concurrency: number): { stop(): Promise<void> };
}

export interface Jobs {
  /** Asks for one run, on any node. Does nothing while that key waits or runs. Rejects when Redis is away. */
  add(name: string, key: string): Promise<void>;
  /** Runs jobs of that name on this node until the result is disposed of. A failure is logged and not retried. */
  work(name: string, options: { concurrency: number }, run: RunJob): AsyncDisposable;
  /** Runs within ten seconds, then about every `everyMs`, on one node at a time among those that asked for it. */
  repeat(name: string, everyMs: number, run: (signal: AbortSignal) => Promise<unknown>): AsyncDisposable;
}

export function createJobs(openQueue: (name: string) => Queue, log: Log): Jobs {
  const queues = new Map<string, Queue>();

  function queueOf(name: string): Queue {
    const queue = queues.get(name) ?? openQueue(name);
    queues.set(name, queue);
    return queue;
  }

  const work: Jobs['work'] = (name, { concurrency }, run) => {
    const runAndLog: RunJob = (key, signal) =>
      Promise.try(run, key, signal).catch((err: unknown) => {
        if (!signal.aborted) log.error({ err, job: name, key }, 'a job failed');
      });
    const worker = queueOf(name).work(runAndLog, concurrency);
    return { [Symbol.asyncDispose]: () => worker.stop() };
  };

  return {
    add: (name, key) => queueOf(name).add(key),
    work,
    // Every node keeps offering the job, so no schedule is stored that Redis could lose.
    repeat(name, everyMs, run) {
      const worker = work(name, { concurrency: 1 }, (_key, signal) => run(signal));
      const queue = queueOf(name);
      // The loss of Redis is logged where it is noticed, and the next tick offers the job again.
      const offer = (): void => void queue.add(name, everyMs).catch(() => {});
      const ticks = setInterval(offer, Math.min(everyMs / 10, MAX_TICK_MS)).unref();
      return {
        async [Symbol.asyncDispose]() {
          clearInterval(ticks);
          await worker[Symbol.asyncDispose]();
        },
      };
    },
  };
}
