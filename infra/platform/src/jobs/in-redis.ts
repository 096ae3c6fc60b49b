import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from 'bullmq';
import type { Log } from '../log.ts';
import type { RedisStore } from '../redis.ts';
import type { Queue } from './jobs.ts';

/** The job of a node that died is taken over after its lock and at most two checks. */
const TIMING = { lockDuration: 10_000, lockRenewTime: 2500, stalledInterval: 2500, runRetryDelay: 1000 };
const CLOSE_WAIT_MS = 2000;

export async function queuesInRedis(store: RedisStore, log: Log): Promise<(name: string) => Queue> {
  // Loaded here, so that it does not slow the start of an embedded node.
  const bullmq = await import('bullmq');
  const { client } = store;
  const prefix = store.key('{jobs}');

  return (name) => {
    const report = (err: Error): void => {
      // The loss of Redis is logged once, where it is noticed.
      if (client.status === 'ready') log.warn({ err, job: name }, 'trouble with a job queue');
    };
    const queue = new bullmq.Queue(name, {
      connection: client,
      prefix,
      // A queue whose first command fails stays broken, and this one may be opened while Redis is away.
      skipVersionCheck: true,
      skipWaitingForReady: true,
      streams: { events: { maxLen: 100 } },
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    }).on('error', () => {});

    return {
      async add(key, onceInMs) {
        // BullMQ takes neither a number nor a colon in an id.
        const jobId = `key-${encodeURIComponent(key)}`;
        await queue.add(name, key, { jobId, ...(onceInMs && { deduplication: { id: jobId, ttl: onceInMs } }) });
      },

      work(run, concurrency) {
        // Unlike a call, a worker waits for Redis to come back.
        const connection = client.duplicate({
          lazyConnect: false,
          enableOfflineQueue: true,
          maxRetriesPerRequest: null,
          autoResendUnfulfilledCommands: true,
          commandTimeout: undefined,
        });
        const running = new Map<AbortController, { id: string | undefined; ended: Promise<unknown> }>();
        let isStopping = false;

        async function process({ id, data }: Job<string>): Promise<void> {
          if (isStopping) return;
          const job = new AbortController();
          const ended = run(data, job.signal);
          running.set(job, { id, ended });
          await ended;
          running.delete(job);
        }

        const worker = new bullmq.Worker(name, process, { connection, prefix, concurrency, ...TIMING });
        worker.on('error', report).on('lockRenewalFailed', (ids) => {
          for (const [job, { id }] of running) if (id && ids.includes(id)) job.abort();
        });
        // Without Redis no lock is renewed, so another node may soon be given the same job.
        const abortAll = (): void => running.forEach((_, job) => job.abort());
        connection.on('error', () => {}).on('close', abortAll);

        return {
          async stop() {
            isStopping = true;
            abortAll();
            await Promise.all([...running.values()].map(({ ended }) => ended));
            // Closing in good order hands the keys back at once, but would wait for a Redis that is away.
            await Promise.race([
              worker.close(connection.status !== 'ready'),
              sleep(CLOSE_WAIT_MS, null, { ref: false }),
            ]);
            connection.disconnect();
          },
        };
      },
    };
  };
}
