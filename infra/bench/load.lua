-- Sends the body in the file args[1], with a new id in place of __ID__, and counts the replies that hold args[2].
local before, after, expected, thread
local id = 0
good, bad = 0, 0

function setup(only)
  thread = only
end

function init(args)
  local body = assert(io.open(args[1])):read('*a')
  local at = body:find('__ID__', 1, true)
  local whole = wrk.format('POST', nil, nil, body:sub(1, at - 1) .. '1000000000' .. body:sub(at + 6))
  at = #whole - #body - 4 + at
  before, after, expected = whole:sub(1, at - 1), whole:sub(at + 10), args[2]
end

function request()
  id = id + 1
  return before .. (os.time() % 90 + 10) * 100000000 + id .. after
end

function response(status, _, body)
  if status == 200 and body:find(expected, 1, true) then
    good = good + 1
    if good % 200 == 0 then
      io.write('answered ', good, '\n')
      io.flush()
    end
  else
    bad = bad + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('{"good":%d,"bad":%d,"seconds":%f,"p50Ms":%f,"p99Ms":%f}\n',
    thread:get('good'), thread:get('bad') + errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
