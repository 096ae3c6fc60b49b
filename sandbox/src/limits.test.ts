import { getPriority } from 'node:os';
import { afterAll, expect, test } from 'vitest';
import { startBackend } from '../../infra/e2e/loopback.ts';
import { startSandbox, targetOf } from './fixtures/harness.ts';
import { scriptOf } from './fixtures/scripts.ts';
import { until } from './fixtures/until.ts';

const limits = {
  maxResultBytes: 10_000,
  maxConcurrentCalls: 4,
  maxTimers: 10,
  maxLogLinesPerSecond: 10,
  maxNoticesPerSecond: 10,
  maxAsksPerCall: 5,
  maxOpenAsks: 3,
  maxRequestBytes: 100,
};
const harness = startSandbox({ limits });
const { call } = harness;
afterAll(() => harness[Symbol.asyncDispose]());

const openServices = () => ({ ask: () => new Promise<string>((resolve) => setImmediate(resolve, 'null')), close() {} });
const nest = `let deep = 'x'.repeat(5000); for (let i = 0; i < args.n; i++) deep = [deep]; return deep;`;
const askAtOnce = `await Promise.all(Array.from({ length: args.n }, () => channel.ask('a'))); return 0;`;

test.each([
  ['result_too_large', 'bytes of a result', 10_000, `return 'x'.repeat(args.n - 2);`],
  ['result_too_large', 'two-byte letters of a result', 4999, `return 'é'.repeat(args.n);`],
  ['result_too_deep', 'levels of a result', 100, nest],
  [
    'timer_limit_exceeded',
    'timers',
    10,
    'await Promise.all(Array.from({ length: args.n }, () => sleep(1))); return 0;',
  ],
  ['request_limit_exceeded', 'requests of the host', 5, `while (args.n--) await channel.ask('a'); return 0;`],
  ['request_limit_exceeded', 'open requests of the host', 3, askAtOnce],
  ['request_limit_exceeded', 'two-byte letters of a request', 49, `return channel.ask('a', 'é'.repeat(args.n));`],
])('%s comes just past the limit on %s', async (code, _, n, body) => {
  const target = targetOf(scriptOf(body), { openServices });
  await call(target, { n });
  await expect(call(target, { n: n + 1 })).rejects.toMatchObject({ code });
});

test('a call past the limit on concurrent calls is refused before it runs', async () => {
  const target = targetOf(scriptOf('return ++count;', 'let count = 0;'));
  const admitted = Array.from({ length: 4 }, () => call(target));
  await expect(call(target)).rejects.toMatchObject({ code: 'too_many_calls', retryAfterMs: 1000 });
  await Promise.all(admitted);
  expect(await call(target)).toBe(5);
});

test('log lines and notices past their rate are dropped, and the call goes on', async () => {
  const target = targetOf(scriptOf('for (let i = 0; i < 1000; i++) { console.log(i); channel.notify(i); } return 0;'));
  const notices: string[] = [];
  expect(await call(target, {}, { onNotice: (json) => notices.push(json) })).toBe(0);
  const lines = harness.outputs.filter(({ serverId }) => serverId === target.serverId).map(({ text }) => text);
  const firstTen = [...Array(10).keys()].map(String);
  expect(lines.slice(0, 11)).toEqual([...firstTen, expect.stringContaining('dropped')]);
  expect(notices.slice(0, 10)).toEqual(firstTen);
  expect(Math.max(lines.length, notices.length)).toBeLessThan(50);
});

test('the CPU limit bounds one uninterrupted run, and not their sum', async () => {
  const body =
    'for (let i = 0; i < 15; i++) { for (const end = Date.now() + 100; Date.now() < end; ); await sleep(1); }';
  await using strict = startSandbox({ limits: { cpuMs: 1000 } });
  expect(await strict.call(targetOf(scriptOf(`${body} return 0;`)))).toBe(0);
});

test('answers that arrive together each have a run of their own', async () => {
  await using backend = await startBackend();
  const body = `const order = [];
    await Promise.all(Array.from({ length: 15 }, async (_, index) => {
      await fetch(args.url);
      order.push(index);
      for (const end = Date.now() + 100; Date.now() < end; ) await undefined;
      order.push(index);
    }));
    return order;`;
  await using strict = startSandbox({ limits: { cpuMs: 1000 } });
  const order = await strict.call(targetOf(scriptOf(body)), { url: backend.url });
  expect(order).toHaveLength(30);
  expect(order).toEqual([...new Set(order)].flatMap((index) => [index, index]));
});

test("the heap limit discards one isolate, and leaves the tenant's others as they were", async () => {
  const sibling = targetOf(scriptOf('return ++count;', 'let count = 0;'));
  const hoarder = targetOf(
    scriptOf('return Array.from({ length: args.mb }, () => new Array(2 ** 17).fill(1.5)).length;'),
  );
  await call(sibling);
  expect(await call(hoarder, { mb: 80 })).toBe(80);
  await expect(call(hoarder, { mb: 400 })).rejects.toMatchObject({ code: 'memory_limit_exceeded' });
  expect(await call(sibling)).toBe(2);
});

test('a worker that takes more than its share of the CPU is reniced, and its neighbour is not', async () => {
  const body = 'setInterval(() => { for (const end = Date.now() + 100; Date.now() < end; ); }, 1); return 0;';
  const greedy = targetOf(scriptOf(body), { tenantId: 'greedy' });
  const quiet = targetOf(scriptOf('return 0;'), { tenantId: 'quiet' });
  await Promise.all([call(greedy), call(quiet)]);
  await until(() => expect(getPriority(harness.workerPidOf(greedy))).toBe(Math.max(10, getPriority())));
  expect(getPriority(harness.workerPidOf(quiet))).toBe(getPriority());
});

test('answers that wait to be read count against the bytes in flight, and are given back', async () => {
  await using small = startSandbox({ limits: { maxBytesInFlight: 3500 } });
  const answer = JSON.stringify('x'.repeat(1000));
  const target = targetOf(
    scriptOf(`const all = await Promise.allSettled(Array.from({ length: args.n }, () => channel.ask('a')));
      return all.map(({ reason }) => reason?.code ?? 'ok');`),
    { openServices: () => ({ ask: async () => answer, close() {} }) },
  );
  expect(await small.call(target, { n: 4 })).toEqual(['ok', 'ok', 'ok', 'request_limit_exceeded']);
  expect(await small.call(target, { n: 3 })).toEqual(['ok', 'ok', 'ok']);
});
