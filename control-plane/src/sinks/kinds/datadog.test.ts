import { expect, test } from 'vitest';
import { openDatadog } from './datadog.ts';

test('an event too old for Datadog goes undated, and keeps its own time', async () => {
  let logs;
  const request = async (_policy, { body }) => {
    logs = JSON.parse(body);
    return { status: 202, headers: [], body: ReadableStream.from([]) };
  };
  const now = () => Date.parse('2030-01-02T00:00:00.000Z');
  const channel = openDatadog({
    egress: { request },
    url: 'https://intake.test',
    now,
    signal: new AbortController().signal,
  });
  const times = ['2030-01-01T23:00:00.000Z', '2030-01-01T05:59:00.000Z'];
  await channel.send(times.map((time) => ({ id: time, time, type: 'tool.call', json: JSON.stringify({ time }) })));
  expect(logs.map(({ timestamp, audit }) => [timestamp, audit.time])).toEqual([
    [Date.parse(times[0]), times[0]],
    [undefined, times[1]],
  ]);
});
