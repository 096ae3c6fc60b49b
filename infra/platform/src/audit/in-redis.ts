// An entry of a tenant's stream is one batch of events, a line each. A counter beside it holds the number of
// events, for the backlog's cap, and one set names the tenants that have any.
import type { RedisStore } from '../redis.ts';
import type { AuditStream } from './stream.ts';

const PAGE_BYTES = 1_000_000;
const PAGE_ENTRIES = 1000;

const APPEND = `
redis.call('XADD', KEYS[1], '*', 'count', ARGV[2], 'events', ARGV[3])
redis.call('INCRBY', KEYS[2], ARGV[2])
redis.call('SADD', KEYS[3], ARGV[1])`;

const READ = `
local entries, bytes, from = {}, 0, '-'
while bytes < ${PAGE_BYTES} and #entries < ${PAGE_ENTRIES} do
  local found = redis.call('XRANGE', KEYS[1], from, '+', 'COUNT', 8)
  if #found == 0 then return {0, entries} end
  for _, entry in ipairs(found) do
    table.insert(entries, {entry[1], entry[2][2], entry[2][4]})
    bytes, from = bytes + #entry[2][4], '(' .. entry[1]
  end
end
return {1, entries}`;

// Two sealers may acknowledge one entry; only the one that removes it lowers the counter.
const ACKNOWLEDGE = `
for i = 2, #ARGV, 2 do
  if redis.call('XDEL', KEYS[1], ARGV[i]) == 1 then redis.call('DECRBY', KEYS[2], ARGV[i + 1]) end
end
if redis.call('XLEN', KEYS[1]) == 0 then
  redis.call('DEL', KEYS[2])
  redis.call('SREM', KEYS[3], ARGV[1])
end`;

type Entry = [id: string, count: string, events: string];

export function createRedisStream(store: RedisStore): AuditStream {
  const append = store.script<null>('appendAudit', APPEND);
  const read = store.script<[isFull: number, entries: Entry[]]>('readAudit', READ);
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

    async read(tenantId) {
      const [isFull, entries] = await read(keysOf(tenantId), []);
      return {
        events: entries.flatMap(([, , events]) => events.split('\n')),
        isFull: isFull === 1,
        async acknowledge() {
          await acknowledge(keysOf(tenantId), [tenantId, ...entries.flatMap(([id, count]) => [id, count])]);
        },
      };
    },
  };
}
