// The one place that knows the mode. Everything above it sees the same `Backends` in both.
import type { Database } from '@fusegate/prisma';
import { warnUnlessDurable } from './audit/durability.ts';
import { createDatabaseStream } from './audit/in-database.ts';
import { createRedisStream } from './audit/in-redis.ts';
import type { AuditStream, RecordEvent } from './audit/stream.ts';
import { createBatcher } from './batch.ts';
import { queueInMemory } from './jobs/in-memory.ts';
import { queuesInRedis } from './jobs/in-redis.ts';
import { createJobs, type Jobs } from './jobs/jobs.ts';
import { leaseInMemory, type Lease } from './leases/in-memory.ts';
import { leaseInRedis } from './leases/in-redis.ts';
import { createAdmission, type Admission } from './limits/admission.ts';
import { limitInMemory } from './limits/in-memory.ts';
import { limitInRedis } from './limits/in-redis.ts';
import { createQuotaLedger } from './limits/quota-ledger.ts';
import type { Log } from './log.ts';
import { connectRedis, createRedisStore } from './redis.ts';
import { createLocalShelf, createRedisShelf, type Shelf } from './shelf.ts';
import { createLocalTopic, createRedisTopic, type Notices, type Topic } from './topics.ts';

/** Unsealed events of one tenant, past which its calls are refused: about 250 MB in Redis. */
const MAX_BACKLOG = 500_000;

export interface Backends extends Admission {
  lease: Lease;
  record: RecordEvent;
  /** Every stream that the sealer must drain. */
  auditStreams: AuditStream[];
  notices: Notices;
  /** What one gateway must tell the one that holds a client's stream. */
  relay: Topic;
  /** Between the gateway that holds a remote server's call and the one where its client has called again. */
  handover: Topic;
  shelf: Shelf;
  jobs: Jobs;
  /** Rejects when calls cannot be admitted and recorded. */
  ping(): Promise<unknown>;
  close(): void;
}

interface BackendOptions {
  db: Database;
  installationId: string;
  redisUrl: string | undefined;
  log: Log;
  maxBacklog?: number;
}

function recordInBatches(stream: AuditStream): RecordEvent {
  const enqueue = createBatcher((tenantId, events: string[]) => stream.append(tenantId, events));
  return (tenantId, event) => enqueue(tenantId, event).answer;
}

export async function openBackends(options: BackendOptions): Promise<Backends> {
  const { db, installationId, redisUrl, log, maxBacklog = MAX_BACKLOG } = options;
  const outbox = createDatabaseStream(db);
  if (!redisUrl) {
    const isBacklogFull = (tenantId: string): boolean => outbox.backlog(tenantId) >= maxBacklog;
    return {
      ...createAdmission(await limitInMemory({ isBacklogFull, ledger: createQuotaLedger(db), now: Date.now })),
      lease: leaseInMemory(),
      record: recordInBatches(outbox),
      auditStreams: [outbox],
      notices: createLocalTopic(),
      relay: createLocalTopic(),
      handover: createLocalTopic(),
      shelf: createLocalShelf(),
      jobs: createJobs(queueInMemory, log),
      ping: () => db.ping(),
      close() {},
    };
  }

  const client = await connectRedis(redisUrl, log);
  await warnUnlessDurable(client, log);
  const subscriber = await connectRedis(redisUrl, log);
  const store = createRedisStore(client, installationId);
  const stream = createRedisStream(store);
  const openTopic = (name: string): Promise<Topic> =>
    createRedisTopic({ publisher: client, subscriber, channel: store.key(name), log });
  return {
    ...createAdmission(limitInRedis(store, maxBacklog)),
    lease: await leaseInRedis(store, subscriber),
    record: recordInBatches(stream),
    auditStreams: [outbox, stream],
    notices: await openTopic('notices'),
    relay: await openTopic('relay'),
    handover: await openTopic('handover'),
    shelf: createRedisShelf(store),
    jobs: createJobs(await queuesInRedis(store, log), log),
    ping: () => client.ping(),
    close() {
      client.disconnect();
      subscriber.disconnect();
    },
  };
}
