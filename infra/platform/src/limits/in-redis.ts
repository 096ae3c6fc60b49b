import { randomUUID } from 'node:crypto';
import type { RedisStore } from '../redis.ts';
import { BUCKETS, type LimitStore } from './admission.ts';
import { ADVANCE_MS, ROOM_PER_ADVANCED_CALL } from './advances.ts';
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
// KEYS: the backlog, then one per limit. ARGV: the count, the backlog's cap, this node, the advance wanted, then three
// for each limit: its size, its window (0 for a cap on concurrent calls), and a quota's start or this node's running
// calls. Returns the number admitted, the place of the limit with the longest wait (0 for none), that wait, and the
// advance with its stamp. An advance is counted at the last moment that it can be spent.
const ADMIT = `
if tonumber(redis.call('GET', KEYS[1]) or 0) >= tonumber(ARGV[2]) then return {0, 0, 0} end
${PRELUDE}
local count, node, advance = tonumber(ARGV[1]), ARGV[3], tonumber(ARGV[4])
local admitted, states = count, {}

for i = 2, #KEYS do
  local key, limit, window, extra = KEYS[i], tonumber(ARGV[3 * i - 1]), tonumber(ARGV[3 * i]), tonumber(ARGV[3 * i + 1])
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
  local isEnding = extra > 0 and extra + window <= now + ${ADVANCE_MS}
  if window < ${BUCKETS * ADVANCE_MS} or isEnding or limit - used - count < advance * ${ROOM_PER_ADVANCED_CALL} then advance = 0 end
  states[i - 1] = {key, limit, window, extra, used, counters}
end

local place, wait, stamp = 0, 0, advance > 0 and now + ${ADVANCE_MS} or now
for i, state in ipairs(states) do
  local key, limit, window, extra, used, counters = unpack(state)
  if admitted > 0 and window == 0 then
    report(key, node, extra + admitted)
  elseif admitted > 0 then
    local at, bucket, last = extra > 0 and extra or stamp, math.ceil(window / ${BUCKETS}), counters[#counters]
    if last and math.floor(at / bucket) <= math.floor(last[1] / bucket) then
      last[1], last[2] = math.max(last[1], at), last[2] + admitted + advance
    else
      table.insert(counters, {at, admitted + advance})
    end
    redis.call('SET', key, cmsgpack.pack(counters), 'PX', window + ${ADVANCE_MS})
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
return {admitted, place, wait, advance, stamp}`;

// The advance is in the first counter that is not older than it, or else in a quota's only one.
// KEYS: one per limit. ARGV: the count, its stamp, then each limit's window (0 for a quota).
const GIVE_BACK = `
for i, key in ipairs(KEYS) do
  local stored = redis.call('GET', key)
  local counters = stored and cmsgpack.unpack(stored) or {}
  local stamp, window = tonumber(ARGV[2]), tonumber(ARGV[i + 2])
  for _, counter in ipairs(counters) do
    if window == 0 or (counter[1] >= stamp and counter[1] - stamp < window / ${BUCKETS}) then
      counter[2] = math.max(0, counter[2] - ARGV[1])
      redis.call('SET', key, cmsgpack.pack(counters), 'KEEPTTL')
      break
    end
  end
end`;

export function limitInRedis(store: RedisStore, maxBacklog: number): LimitStore {
  const admit = store.script<[admitted: number, place: number, waitMs: number, advance?: number, stamp?: number]>(
    'admit',
    ADMIT,
  );
  const giveBack = store.script<null>('giveBack', GIVE_BACK);
  const report = store.script<null>('reportRunning', REPORT);
  const node = randomUUID();
  const runningKey = (tenantId: string, id: string): string => store.tenantKey(tenantId, `running:${id}`);
  const countersKey = (tenantId: string, id: string, window: string): string =>
    store.tenantKey(tenantId, `limit:${id}:${window}`);

  return {
    async admitCalls({ tenantId, limits }, count, running, wanted) {
      const keys = [store.tenantKey(tenantId, 'backlog')];
      const args = [count, maxBacklog, node, wanted];
      for (const limit of limits) {
        if ('concurrent' in limit) {
          keys.push(runningKey(tenantId, limit.id));
          args.push(limit.concurrent, 0, running.count(limit.id));
        } else {
          const { name, windowMs, startMs = 0 } = windowOf(limit, Date.now());
          keys.push(countersKey(tenantId, limit.id, name));
          args.push(limit.limit, windowMs, startMs);
        }
      }
      const [admitted, place, retryAfterMs, advanced = 0, stamp = 0] = await admit(keys, args);
      if (admitted === count) return { admitted, advance: advanced > 0 ? { count: advanced, stamp } : undefined };
      const limit = limits[place - 1];
      return {
        admitted,
        refusal: limit ? { reason: 'rate_limited', limit, retryAfterMs } : { reason: 'backlog_full' },
      };
    },
    advancing: {
      isUp: () => store.client.status === 'ready',
      // What cannot be given back stays counted.
      giveBack({ tenantId, limits }, { count, stamp }) {
        const windows = limits.flatMap((limit) =>
          'limit' in limit ? [{ id: limit.id, ...windowOf(limit, stamp) }] : [],
        );
        const keys = windows.map(({ id, name }) => countersKey(tenantId, id, name));
        const lengths = windows.map(({ windowMs, startMs }) => (startMs === undefined ? windowMs : 0));
        return giveBack(keys, [count, stamp, ...lengths]).catch(() => {});
      },
    },
    // A report that is lost leaves a count too high, until the next one or its expiry.
    report: (tenantId, id, count) => void report([runningKey(tenantId, id)], [node, count]).catch(() => {}),
  };
}
