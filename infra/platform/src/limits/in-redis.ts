import type { RedisStore } from '../redis.ts';
import { BUCKETS, type AdmitCalls } from './admission.ts';

// The arithmetic of `in-memory.ts`, on Redis's clock so that nodes need not agree on the time.
// KEYS: the backlog, then one per limit. ARGV: the count, the backlog's cap, then each limit and its window.
// Returns the number admitted, the place of the limit with the longest wait (0 for none), and that wait.
const ADMIT = `
if tonumber(redis.call('GET', KEYS[1]) or 0) >= tonumber(ARGV[2]) then return {0, 0, 0} end
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local count = tonumber(ARGV[1])
local admitted, states = count, {}

for i = 2, #KEYS do
  local state = {key = KEYS[i], limit = tonumber(ARGV[2 * i - 1]), window = tonumber(ARGV[2 * i]), counters = {}}
  local stored, used = redis.call('GET', state.key), 0
  for _, counter in ipairs(stored and cmsgpack.unpack(stored) or {}) do
    if counter[1] + state.window > now then
      table.insert(state.counters, counter)
      used = used + counter[2]
    end
  end
  admitted = math.max(0, math.min(admitted, state.limit - used))
  states[i - 1] = state
end

local place, wait = 0, 0
for i, state in ipairs(states) do
  local counters = state.counters
  if admitted > 0 then
    local bucket, last = math.ceil(state.window / ${BUCKETS}), counters[#counters]
    if last and math.floor(now / bucket) <= math.floor(last[1] / bucket) then
      last[1], last[2] = math.max(last[1], now), last[2] + admitted
    else
      table.insert(counters, {now, admitted})
    end
    redis.call('SET', state.key, cmsgpack.pack(counters), 'PX', state.window)
  end
  local newer = 0
  for j = admitted < count and #counters or 0, 1, -1 do
    newer = newer + counters[j][2]
    if newer >= state.limit then
      local left = counters[j][1] + state.window - now
      if left > wait then place, wait = i, left end
      break
    end
  end
end
return {admitted, place, wait}`;

export function admitInRedis(store: RedisStore, maxBacklog: number): AdmitCalls {
  const admit = store.script<[admitted: number, place: number, waitMs: number]>('admit', ADMIT);
  return async ({ tenantId, limits }, count) => {
    const keys = limits.map(({ id, windowMs }) => store.tenantKey(tenantId, `limit:${id}:${windowMs}`));
    const [admitted, place, retryAfterMs] = await admit(
      [store.tenantKey(tenantId, 'backlog'), ...keys],
      [count, maxBacklog, ...limits.flatMap(({ limit, windowMs }) => [limit, windowMs])],
    );
    if (admitted === count) return { admitted };
    const limit = limits[place - 1];
    return { admitted, refusal: limit ? { reason: 'rate_limited', limit, retryAfterMs } : { reason: 'backlog_full' } };
  };
}
