// Calls queue on their own node, and the first of them queues in Redis, so nodes take turns. A ticket that is not
// renewed expires, which frees the lease of a dead node. A node that stalls for that long loses its lease without
// knowing, so whatever must survive that needs a version too.
import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import type { RedisStore } from '../redis.ts';
import { leaseInMemory, type Lease } from './in-memory.ts';

const TICKET_LIFE_MS = 10_000;
const RENEWALS_PER_LIFE = 10;
const MAX_LEFT_BEHIND = 10_000;

// KEYS: the queue. ARGV: a ticket, its life from now (0 to leave), the channel. Returns 1 if that ticket is first.
// A ticket that comes first through another's doing is told so on the channel.
const QUEUE = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local ticket, life = ARGV[1], tonumber(ARGV[2])
local stored = redis.call('GET', KEYS[1])
local before = stored and cmsgpack.unpack(stored) or {}
local queue, found, last = {}, false, 0

for _, entry in ipairs(before) do
  if entry[1] == ticket then found, entry[2] = true, now + life end
  if entry[2] > now then table.insert(queue, entry) end
end
if not found and life > 0 then table.insert(queue, {ticket, now + life}) end
if #queue == 0 then
  redis.call('DEL', KEYS[1])
  return 0
end

for _, entry in ipairs(queue) do last = math.max(last, entry[2]) end
redis.call('SET', KEYS[1], cmsgpack.pack(queue), 'PX', last - now)
if queue[1][1] == ticket then return 1 end
if queue[1] ~= before[1] then redis.call('PUBLISH', ARGV[3], queue[1][1]) end
return 0`;

export async function leaseInRedis(store: RedisStore, subscriber: Redis, lifeMs = TICKET_LIFE_MS): Promise<Lease> {
  const leaseOnThisNode = leaseInMemory();
  const queue = store.script<number>('queueForLease', QUEUE);
  const channel = store.key('leases');
  const grants = new Map<string, () => void>();
  subscriber.on('message', (from, ticket) => from === channel && grants.get(ticket)?.());
  await subscriber.subscribe(channel);

  /** A ticket that an outage has left behind would hold up every node until it expires. */
  const leftBehind = new Map<string, string[]>();
  function leave(ticket: string, keys: string[]): void {
    leftBehind.delete(ticket);
    queue(keys, [ticket, 0, channel]).catch(() => {
      if (leftBehind.size < MAX_LEFT_BEHIND) leftBehind.set(ticket, keys);
    });
  }
  store.client.on('ready', () => [...leftBehind].forEach(([ticket, keys]) => leave(ticket, keys)));

  return async (tenantId, name, until) => {
    await leaseOnThisNode(tenantId, name, until);
    until.throwIfAborted();
    const ticket = randomUUID();
    const keys = [store.tenantKey(tenantId, `lease:${name}`)];
    const { promise, resolve: grant, reject } = Promise.withResolvers<void>();
    const renew = (): Promise<void> =>
      queue(keys, [ticket, lifeMs, channel]).then((isFirst) => (isFirst ? grant() : undefined), reject);
    // Renewing also makes up for a message that was lost.
    const renewals = setInterval(() => void renew(), lifeMs / RENEWALS_PER_LIFE).unref();
    grants.set(ticket, grant);
    until.addEventListener('abort', () => {
      reject(until.reason);
      clearInterval(renewals);
      grants.delete(ticket);
      leave(ticket, keys);
    });
    void renew();
    return promise;
  };
}
