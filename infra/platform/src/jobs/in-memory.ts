// For one node. A queue in the embedded database would take its only connection from calls, to keep nothing that the
// database does not already say.
import type { Queue } from './jobs.ts';

export function queueInMemory(): Queue {
  const waiting = new Set<string>();
  const running = new Set<string>();
  const ignoredUntilMs = new Map<string, number>();
  const workers = new Set<() => void>();

  return {
    async add(key, onceInMs) {
      if (running.has(key) || performance.now() < (ignoredUntilMs.get(key) ?? 0)) return;
      if (onceInMs) ignoredUntilMs.set(key, performance.now() + onceInMs);
      waiting.add(key);
      for (const take of workers) take();
    },

    work(run, concurrency) {
      const own = new Map<AbortController, Promise<unknown>>();

      function take(): void {
        for (const key of waiting) {
          if (own.size >= concurrency || !workers.has(take)) return;
          waiting.delete(key);
          running.add(key);
          const job = new AbortController();
          const ended = Promise.resolve().then(() => run(key, job.signal));
          own.set(
            job,
            ended.finally(() => (running.delete(key), own.delete(job), take())),
          );
        }
      }

      workers.add(take);
      take();
      return {
        async stop() {
          workers.delete(take);
          for (const job of own.keys()) job.abort();
          await Promise.all(own.values());
        },
      };
    },
  };
}
