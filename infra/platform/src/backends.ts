// The one place that knows the mode. Everything above it sees the same `Backends` in both.
import type { Database } from '@fusegate/prisma';
import { createDatabaseStream } from './audit/in-database.ts';
import { createRedisStream } from './audit/in-redis.ts';
import type { AuditStream, RecordEvent } from './audit/stream.ts';
import { createBatcher } from './batch.ts';
import { leaseInMemory, type Lease } from './leases/in-memory.ts';
import { leaseInRedis } from './leases/in-redis.ts';
import { createAdmit, type Admit } from './limits/admission.ts';
import { admitInMemory } from './limits/in-memory.ts';
import { admitInRedis } from './limits/in-redis.ts';
import type { Log } from './log.ts';
import { createLocalNotices, createRedisNotices, type Notices } from './notices.ts';
import { connectRedis, createRedisStore } from './redis.ts';

/** Unsealed events of one tenant, past which its calls are refused: about 250 MB in Redis. */
const MAX_BACKLOG = 500_000;

export interface Backends {
  admit: Admit;
  lease: Lease;
  record: RecordEvent;
  /** Every stream that the sealer must drain. */
  auditStreams: AuditStream[];
  notices: Notices;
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
    return {
      admit: createAdmit(admitInMemory((tenantId) => outbox.backlog(tenantId) >= maxBacklog, Date.now)),
      lease: leaseInMemory(),
      record: recordInBatches(outbox),
      auditStreams: [outbox],
      notices: createLocalNotices(),
      ping: () => db.ping(),
      close() {},
    };
  }

  const client = await connectRedis(redisUrl, log);
  const subscriber = await connectRedis(redisUrl, log);
  const store = createRedisStore(client, installationId);
  const stream = createRedisStream(store);
  return {
    admit: createAdmit(admitInRedis(store, maxBacklog)),
    lease: await leaseInRedis(store, subscriber),
    record: recordInBatches(stream),
    auditStreams: [outbox, stream],
    notices: await createRedisNotices({ publisher: client, subscriber, channel: store.key('notices'), log }),
    ping: () => client.ping(),
    close() {
      client.disconnect();
      subscriber.disconnect();
    },
  };
}
