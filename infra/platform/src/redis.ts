import { Fault } from '@fusegate/sdk/contracts';
import { Redis } from 'ioredis';
import type { Log } from './log.ts';

const COMMAND_TIMEOUT_MS = 5000;
const HEARTBEAT_MS = 1000;

type Script<Reply> = (keys: string[], args: (string | number)[]) => Promise<Reply>;

export interface RedisStore {
  client: Redis;
  key(name: string): string;
  /** One tenant's keys share a hash tag. */
  tenantKey(tenantId: string, name: string): string;
  script<Reply>(name: string, lua: string): Script<Reply>;
}

/**
 * A network that fails closes nothing. Until the connection is given up, every call waits out its deadline, a subscriber
 * hears nothing without knowing it, and a Redis that has moved to another address is not found.
 */
function dropWhenSilent(client: Redis): void {
  const heartbeat = setInterval(() => {
    if (client.status !== 'ready') return;
    const { stream } = client;
    const { bytesRead } = stream;
    // A node that was itself stalled meets the deadline before it reads the answer, hence the turn of the event loop.
    const dropUnlessHeard = (): unknown =>
      stream.bytesRead === bytesRead && stream.destroy(new Error('Redis has fallen silent.'));
    client.ping().catch(() => setImmediate(dropUnlessHeard));
  }, HEARTBEAT_MS).unref();
  client.once('end', () => clearInterval(heartbeat));
}

/** A connection that reconnects for ever, and meanwhile fails commands at once instead of queueing them. */
export async function connectRedis(url: string, log: Log): Promise<Redis> {
  const client = new Redis(url, {
    lazyConnect: true,
    enableOfflineQueue: false,
    // A command whose reply was lost may have run, so it is never sent again.
    maxRetriesPerRequest: 0,
    autoResendUnfulfilledCommands: false,
    commandTimeout: COMMAND_TIMEOUT_MS,
    retryStrategy: (attempt) => Math.min(attempt * 50, 1000),
  });
  let lastError: Error | undefined;
  let state: 'starting' | 'up' | 'down' = 'starting';
  client.on('error', (error) => {
    lastError = error;
    if (state !== 'up') return;
    state = 'down';
    log.error({ err: error }, 'lost Redis');
  });
  client.on('ready', () => {
    if (state === 'down') log.info('Redis is back');
    state = 'up';
  });
  try {
    await client.connect();
  } catch (cause) {
    client.disconnect();
    const reason = lastError?.message || 'the connection failed';
    throw new Fault('bad_setting', `Cannot use the Redis at REDIS_URL: ${reason}.`, { cause });
  }
  dropWhenSilent(client);
  return client;
}

/** Keys carry the installation's id, so that two installations can share one Redis. */
export function createRedisStore(client: Redis, installationId: string): RedisStore {
  const key = (name: string): string => `fusegate:${installationId}:${name}`;
  return {
    client,
    key,
    tenantKey: (tenantId, name) => key(`{${tenantId}}:${name}`),
    script<Reply>(name: string, lua: string): Script<Reply> {
      client.defineCommand(name, { lua });
      // defineCommand has just added this method, and the script's author states what it returns.
      const command = Reflect.get(client, name) as (...args: (string | number)[]) => Promise<Reply>;
      return (keys, args) => command.call(client, keys.length, ...keys, ...args);
    },
  };
}
