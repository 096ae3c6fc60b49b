// An entry of a tenant's stream is one batch of events, a line each. A counter beside it holds the number of
// events, for the backlog's cap, and one set names the tenants that have any.
import type { RedisStore } from '../redis.ts';
import { toSize, type AuditStream } from './stream.ts';

const PAGE_BYTES = 1_000_000;
const ENTRIES_AT_ONCE = 64;

const APPEND = `
redis.call('XADD', KEYS[1], '*', 'count', ARGV[2], 'events', ARGV[3])
redis.call('INCRBY', KEYS[2], ARGV[2])
redis.call('SADD', KEYS[3], ARGV[1])`;

// Two sealers may acknowledge one entry; only the one that removes it lowers the counter.
const ACKNOWLEDGE = `
for i = 2, #ARGV, 2 do
  if redis.call('XDEL', KEYS[1], ARGV[i]) == 1 then redis.call('DECRBY', KEYS[2], ARGV[i + 1]) end
end
if redis.call('XLEN', KEYS[1]) == 0 then
  redis.call('DEL', KEYS[2])
  redis.call('SREM', KEYS[3], ARGV[1])
end`;

export function createRedisStream(store: RedisStore): AuditStream {
  const append = store.script<null>('appendAudit', APPEND);
  const acknowledge = store.script<null>('acknowledgeAudit', ACKNOWLEDGE);
  const pending = store.key('audit-pending');
  const keysOf = (tenantId: string): string[] => [
    store.tenantKey(tenantId, 'audit'),
    store.tenantKey(tenantId, 'backlog'),
    pending,
  ];

  return {
    async append(tenantId, events) {
      await append(keysOf(tenantId), [tenantId, events.length, events.join('\n')]);
    },

    pendingTenants: () => store.client.smembers(pending),

    async size() {
      const tenantIds = await store.client.smembers(pending);
      const counts = await Promise.all(tenantIds.map((id) => store.client.get(store.tenantKey(id, 'backlog'))));
      return toSize(counts.map(Number));
    },

    async read(tenantId) {
      const batches: string[] = [];
      const idsAndCounts: string[] = [];
      let [bytes, from, isFull] = [0, '-', true];
      while (isFull && bytes < PAGE_BYTES) {
        const entries = await store.client.xrange(
          store.tenantKey(tenantId, 'audit'),
          from,
          '+',
          'COUNT',
          ENTRIES_AT_ONCE,
        );
        for (const [id, [, count = '', , events = '']] of entries) {
          batches.push(events);
          idsAndCounts.push(id, count);
          bytes += events.length;
          from = `(${id}`;
        }
        isFull = entries.length === ENTRIES_AT_ONCE;
      }
      return {
        batches,
        isFull,
        async acknowledge() {
          await acknowledge(keysOf(tenantId), [tenantId, ...idsAndCounts]);
        },
      };
    },
  };
}
