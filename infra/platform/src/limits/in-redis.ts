import { randomUUID } from 'node:crypto';
import type { RedisStore } from '../redis.ts';
import { BUCKETS, type LimitStore } from './admission.ts';
import { CONCURRENCY_WAIT_MS, windowOf } from './bounds.ts';
import { REPORT_LIFE_MS } from './running.ts';

// A cap on concurrent calls is a hash with a field for each node: its count, and until when that holds.
const PRELUDE = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function report(key, node, count)
  if count == 0 then return redis.call('HDEL', key, node) end
  redis.call('HSET', key, node, cmsgpack.pack(count, now + ${REPORT_LIFE_MS}))
  redis.call('PEXPIRE', key, ${REPORT_LIFE_MS})
end`;

const REPORT = `${PRELUDE}
report(KEYS[1], ARGV[1], tonumber(ARGV[2]))`;

// The arithmetic of `in-memory.ts`, on Redis's clock so that nodes need not agree on the time.
// KEYS: the backlog, then one per limit. ARGV: the count, the backlog's cap, this node, then three for each limit:
// its size, its window (0 for a cap on concurrent calls), and a quota's start or this node's running calls.
// Returns the number admitted, the place of the limit with the longest wait (0 for none), and that wait.
const ADMIT = `
if tonumber(redis.call('GET', KEYS[1]) or 0) >= tonumber(ARGV[2]) then return {0, 0, 0} end
${PRELUDE}
local count, node = tonumber(ARGV[1]), ARGV[3]
local admitted, states = count, {}

for i = 2, #KEYS do
  local key, limit, window, extra = KEYS[i], tonumber(ARGV[3 * i - 2]), tonumber(ARGV[3 * i - 1]), tonumber(ARGV[3 * i])
  local used, counters = 0, {}
  if window == 0 then
    used = extra
    local fields = redis.call('HGETALL', key)
    for j = 1, #fields, 2 do
      local running, expiry = cmsgpack.unpack(fields[j + 1])
      if expiry <= now then redis.call('HDEL', key, fields[j]) elseif fields[j] ~= node then used = used + running end
    end
  else
    local stored = redis.call('GET', key)
    for _, counter in ipairs(stored and cmsgpack.unpack(stored) or {}) do
      if extra > 0 or counter[1] + window > now then
        table.insert(counters, counter)
        used = used + counter[2]
      end
    end
  end
  admitted = math.max(0, math.min(admitted, limit - used))
  states[i - 1] = {key, limit, window, extra, used, counters}
end

local place, wait = 0, 0
for i, state in ipairs(states) do
  local key, limit, window, extra, used, counters = unpack(state)
  if admitted > 0 and window == 0 then
    report(key, node, extra + admitted)
  elseif admitted > 0 then
    local at, bucket, last = extra > 0 and extra or now, math.ceil(window / ${BUCKETS}), counters[#counters]
    if last and math.floor(at / bucket) <= math.floor(last[1] / bucket) then
      last[1], last[2] = math.max(last[1], at), last[2] + admitted
    else
      table.insert(counters, {at, admitted})
    end
    redis.call('SET', key, cmsgpack.pack(counters), 'PX', window)
  end
  if admitted < count and used + admitted >= limit then
    local left, newer = ${CONCURRENCY_WAIT_MS}, 0
    for j = #counters, 1, -1 do
      left, newer = math.max(1, counters[j][1] + window - now), newer + counters[j][2]
      if newer >= limit then break end
    end
    if left > wait then place, wait = i, left end
  end
end
return {admitted, place, wait}`;

export function limitInRedis(store: RedisStore, maxBacklog: number): LimitStore {
  const admit = store.script<[admitted: number, place: number, waitMs: number]>('admit', ADMIT);
  const report = store.script<null>('reportRunning', REPORT);
  const node = randomUUID();
  const runningKey = (tenantId: string, id: string): string => store.tenantKey(tenantId, `running:${id}`);

  return {
    async admitCalls({ tenantId, limits }, count, running) {
      const keys = [store.tenantKey(tenantId, 'backlog')];
      const args = [count, maxBacklog, node];
      for (const limit of limits) {
        if ('concurrent' in limit) {
          keys.push(runningKey(tenantId, limit.id));
          args.push(limit.concurrent, 0, running.count(limit.id));
        } else {
          const { name, windowMs, startMs = 0 } = windowOf(limit, Date.now());
          keys.push(store.tenantKey(tenantId, `limit:${limit.id}:${name}`));
          args.push(limit.limit, windowMs, startMs);
        }
      }
      const [admitted, place, retryAfterMs] = await admit(keys, args);
      if (admitted === count) return { admitted };
      const limit = limits[place - 1];
      return {
        admitted,
        refusal: limit ? { reason: 'rate_limited', limit, retryAfterMs } : { reason: 'backlog_full' },
      };
    },
    // A report that is lost leaves a count too high, until the next one or its expiry.
    report: (tenantId, id, count) => void report([runningKey(tenantId, id)], [node, count]).catch(() => {}),
  };
}
