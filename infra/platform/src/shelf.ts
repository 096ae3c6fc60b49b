import { LRUCache } from 'lru-cache';
import type { RedisStore } from './redis.ts';

const KEEP_MS = 86_400_000;
const MAX_LOCAL_CHARS = 64 * 1024 * 1024;

/** Small records that every node can read, each kept for a day after its last use. Losing one must be harmless. */
export interface Shelf {
  read(tenantId: string, key: string): Promise<Record<string, string>>;
  /** `undefined` removes the field. */
  write(tenantId: string, key: string, field: [name: string, value: string | undefined]): Promise<void>;
  remove(tenantId: string, key: string): Promise<void>;
}

export function createLocalShelf(): Shelf {
  const records = new LRUCache<string, Record<string, string>>({
    max: 20_000,
    maxSize: MAX_LOCAL_CHARS,
    sizeCalculation: (record) => Object.keys(record).reduce((sum, name) => sum + name.length, 1),
    ttl: KEEP_MS,
    updateAgeOnGet: true,
  });
  return {
    read: async (tenantId, key) => records.get(tenantId + key) ?? {},
    async write(tenantId, key, [name, value]) {
      const { [name]: _old, ...rest } = records.get(tenantId + key) ?? {};
      records.set(tenantId + key, value === undefined ? rest : { ...rest, [name]: value });
    },
    remove: async (tenantId, key) => void records.delete(tenantId + key),
  };
}

export function createRedisShelf(store: RedisStore): Shelf {
  const { client } = store;
  const at = (tenantId: string, key: string): string => store.tenantKey(tenantId, `shelf:${key}`);
  async function renewing<Result>(place: string, command: Promise<Result>): Promise<Result> {
    const [result] = await Promise.all([command, client.pexpire(place, KEEP_MS)]);
    return result;
  }
  return {
    read: (tenantId, key) => renewing(at(tenantId, key), client.hgetall(at(tenantId, key))),
    async write(tenantId, key, [name, value]) {
      const place = at(tenantId, key);
      await renewing(place, value === undefined ? client.hdel(place, name) : client.hset(place, name, value));
    },
    async remove(tenantId, key) {
      await client.del(at(tenantId, key));
    },
  };
}
