import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from '../egress/fixtures/listeners.ts';
import { connectRedis, createRedisStore } from '../redis.ts';
import { queueInMemory } from './in-memory.ts';
import { queuesInRedis } from './in-redis.ts';
import { createJobs } from './jobs.ts';

const redisUrl = process.env.TEST_REDIS_URL;
const log = pino({ enabled: false });
const patiently = { timeout: 40_000 };

const stopLater = (worker) => onTestFinished(() => worker[Symbol.asyncDispose]());

async function openOnRedis(url, installationId) {
  const client = await connectRedis(url, log);
  onTestFinished(() => client.disconnect());
  return { client, ...createJobs(await queuesInRedis(createRedisStore(client, installationId), log), log) };
}

/** Embedded mode has only one node. */
async function openNodes() {
  const installationId = randomUUID();
  const local = createJobs(queueInMemory, log);
  return Promise.all([1, 2].map(async () => (redisUrl ? openOnRedis(redisUrl, installationId) : local)));
}

test('a key runs once however often it is added, on one node, and can be added again afterwards', async () => {
  const nodes = await openNodes();
  const started = [];
  const gate = Promise.withResolvers();
  const run = (key) => (started.push(key), gate.promise);
  for (const jobs of nodes) await jobs.add('mail', '1');
  stopLater(nodes[0].work('mail', { concurrency: 5 }, run));
  stopLater(nodes[1].work('mail', { concurrency: 5 }, run));
  await expect.poll(() => started).toEqual(['1']);

  for (const jobs of nodes) await jobs.add('mail', '1');
  await nodes[1].add('mail', 'a:b');
  await expect.poll(() => started).toEqual(['1', 'a:b']);

  gate.resolve();
  await expect.poll(() => nodes[0].add('mail', '1').then(() => started.slice(2))).toContain('1');
});

test('a worker keeps to its concurrency, and a failure stops nothing', async () => {
  const [jobs] = await openNodes();
  const started = [];
  const gate = Promise.withResolvers();
  for (const key of ['a', 'b', 'c']) await jobs.add('mail', key);
  stopLater(jobs.work('mail', { concurrency: 2 }, (key) => (started.push(key), gate.promise)));
  await expect.poll(() => started).toEqual(['a', 'b']);
  gate.reject(new Error('broken'));
  await expect.poll(() => started).toEqual(['a', 'b', 'c']);
});

test('stopping aborts a running job and waits for it', async () => {
  const [jobs] = await openNodes();
  let state = 'waiting';
  const worker = jobs.work('mail', { concurrency: 1 }, async (_key, signal) => {
    state = 'running';
    await once(signal, 'abort');
    state = 'ended';
  });
  await jobs.add('mail', 'a');
  await expect.poll(() => state).toBe('running');
  await worker[Symbol.asyncDispose]();
  expect(state).toBe('ended');
});

test('a repeating job never overlaps itself, and nodes do not multiply its rate', async () => {
  const nodes = await openNodes();
  const gate = Promise.withResolvers();
  const runs = { slow: 0, quick: 0 };
  const startedAtMs = Date.now();
  await using all = new AsyncDisposableStack();
  for (const jobs of nodes) {
    all.use(jobs.repeat('slow', 20, () => (runs.slow++, gate.promise)));
    all.use(jobs.repeat('quick', 200, async () => runs.quick++));
  }
  await expect.poll(() => runs.quick, patiently).toBeGreaterThanOrEqual(4);
  expect(runs.quick).toBeLessThanOrEqual(1 + (Date.now() - startedAtMs) / 200);
  expect(runs.slow).toBe(1);
  gate.resolve();
  await expect.poll(() => runs.slow, patiently).toBeGreaterThan(1);
});

test.runIf(redisUrl)('jobs resume after Redis was away past the drain delay, and came back empty', async () => {
  const redis = new URL(redisUrl);
  const relay = () =>
    createServer((socket) => {
      const upstream = connect(Number(redis.port), redis.hostname).on('error', () => {});
      socket.on('close', () => upstream.destroy());
      socket.pipe(upstream).pipe(socket);
    });
  const before = await listen(relay());
  const installationId = randomUUID();
  const jobs = await openOnRedis(redisUrl.replace(`:${redis.port}`, `:${before.port}`), installationId);
  const direct = await openOnRedis(redisUrl, installationId);
  const seen = [];
  stopLater(jobs.work('mail', { concurrency: 2 }, async (key) => seen.push(key)));
  stopLater(jobs.repeat('sweep', 100, async () => seen.push('sweep')));
  await jobs.add('mail', 'before');
  await expect.poll(() => seen, patiently).toEqual(expect.arrayContaining(['before', 'sweep']));

  before[Symbol.dispose]();
  // A worker's wait for a job lasts 5 s. The length of the outage is what this tests.
  const backAtMs = Date.now() + 7000;
  await expect(jobs.add('opened-meanwhile', 'a')).rejects.toThrow(/./);
  await expect.poll(() => Date.now(), patiently).toBeGreaterThan(backAtMs);
  await direct.client.del(await direct.client.keys(`fusegate:${installationId}:*`));
  seen.length = 0;

  // This closes just before the workers stop, which they must do all the same.
  const after = await listen(relay(), '127.0.0.1', before.port);
  onTestFinished(() => after[Symbol.dispose]());
  await expect.poll(() => jobs.add('mail', 'after'), patiently).toBeUndefined();
  await jobs.add('opened-meanwhile', 'a');
  await expect.poll(() => seen, patiently).toEqual(expect.arrayContaining(['after', 'sweep']));
});
