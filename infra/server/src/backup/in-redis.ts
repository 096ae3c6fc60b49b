// The part of an installation that production mode keeps in Redis alone: unsealed events, and quota counters.
import { connectRedis, createRedisStore, windowOf, type RedisStore } from '@fusegate/platform';
import { pino } from 'pino';
import type { Frame, QuotaUse } from './frames.ts';

const ENTRIES_AT_ONCE = 64;
const KEYS_AT_ONCE = 1000;
/** After the installation's prefix: the tenant, the limit, and its period with its start. */
const QUOTA_KEY = /^\{([^}]+)\}:limit:(.+:(day|month):(\d+))$/;

const READ_QUOTA = `
local stored = redis.call('GET', KEYS[1])
return stored and cmsgpack.unpack(stored)[1][2] or 0`;
const WRITE_QUOTA = `
redis.call('SET', KEYS[1], cmsgpack.pack({{tonumber(ARGV[1]), tonumber(ARGV[2])}}), 'PXAT', ARGV[3])`;

export async function openRedis(url: string, installationId: string): Promise<RedisStore & Disposable> {
  const client = await connectRedis(url, pino({ enabled: false }));
  return { ...createRedisStore(client, installationId), [Symbol.dispose]: () => client.disconnect() };
}

/** An event leaves Redis only once it is sealed, so each that this misses is in a snapshot that is taken afterwards. */
export async function* readUnsealed(store: RedisStore): AsyncGenerator<Frame> {
  const { client } = store;
  for (const tenantId of await client.smembers(store.key('audit-pending'))) {
    const stream = store.tenantKey(tenantId, 'audit');
    // Up to where it ends now, or a busy tenant would be read for ever.
    const [[lastId] = []] = await client.xrevrange(stream, '+', '-', 'COUNT', 1);
    for (let afterId = '0'; lastId && afterId !== lastId;) {
      const entries = await client.xrange(stream, `(${afterId}`, lastId, 'COUNT', ENTRIES_AT_ONCE);
      yield { type: 'unsealed', tenantId, batches: entries.map(([, [, , , events = '']]) => events) };
      afterId = entries.at(-1)?.[0] ?? lastId;
    }
  }
}

export async function* readQuotas(store: RedisStore): AsyncGenerator<Frame> {
  const read = store.script<number>('readQuota', READ_QUOTA);
  const prefix = store.key('');
  async function toUses(place: string): Promise<QuotaUse[]> {
    const [, tenantId, name, period, start] = QUOTA_KEY.exec(place.slice(prefix.length)) ?? [];
    if (period !== 'day' && period !== 'month') return [];
    const startMs = Number(start);
    const endMs = startMs + windowOf({ limit: 1, period }, startMs).windowMs;
    return [{ key: `${tenantId}:${name}`, startMs, endMs, count: await read([place], []) }];
  }

  const pages: AsyncIterable<string[]> = store.client.scanStream({ match: `${prefix}*:limit:*`, count: KEYS_AT_ONCE });
  for await (const places of pages) {
    const uses = (await Promise.all(places.map(toUses))).flat();
    if (uses.length > 0) yield { type: 'quotas', uses };
  }
}

export async function writeQuotas(store: RedisStore, uses: QuotaUse[]): Promise<void> {
  const write = store.script<null>('writeQuota', WRITE_QUOTA);
  await Promise.all(
    uses.map(({ key, startMs, endMs, count }) => {
      const [tenantId = '', ...name] = key.split(':');
      return write([store.tenantKey(tenantId, `limit:${name.join(':')}`)], [startMs, count, endMs]);
    }),
  );
}
