import { randomUUID } from 'node:crypto';
import { pino } from 'pino';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { connectRedis, createRedisStore } from '../redis.ts';
import { leaseInMemory } from './in-memory.ts';
import { leaseInRedis } from './in-redis.ts';

const redisUrl = process.env.TEST_REDIS_URL;
const installationId = randomUUID();
const clients = [];
afterAll(() => clients.forEach((client) => client.disconnect()));

async function startRedisNode(lifeMs?) {
  const log = pino({ enabled: false });
  const [client, subscriber] = [await connectRedis(redisUrl, log), await connectRedis(redisUrl, log)];
  clients.push(client, subscriber);
  const store = createRedisStore(client, installationId);
  return { client, store, lease: await leaseInRedis(store, subscriber, lifeMs) };
}

function ask(lease, tenantId, name = 'job') {
  const controller = new AbortController();
  const asked = { isHeld: false, end: () => controller.abort(new Error('ended')), granted: Promise.resolve(false) };
  asked.granted = lease(tenantId, name, controller.signal).then(() => (asked.isHeld = true));
  return asked;
}

const memory = leaseInMemory();
// Renewals are too rare to help here, so every hand-over is by message.
const backends = redisUrl
  ? { memory: [memory, memory], redis: [(await startRedisNode(6e6)).lease, (await startRedisNode(6e6)).lease] }
  : { memory: [memory, memory] };

describe.each(Object.entries(backends))('leases in %s', (_name, [here, there]) => {
  test('have one holder at a time, in the order that each node was asked', async () => {
    const tenantId = randomUUID();
    const order = [];
    let holders = 0;
    await Promise.all(
      Array.from({ length: 200 }, async (_, index) => {
        const asked = ask(index < 100 ? here : there, tenantId);
        await asked.granted;
        expect(++holders).toBe(1);
        order.push(index);
        await new Promise(setImmediate);
        holders--;
        asked.end();
      }),
    );
    const byNode = [...order.filter((index) => index < 100), ...order.filter((index) => index >= 100)];
    expect(byNode).toEqual([...Array(200).keys()]);
  });

  test('are apart by tenant and by name', async () => {
    const tenantId = randomUUID();
    const all = [ask(here, tenantId), ask(there, randomUUID()), ask(there, tenantId, 'other')];
    expect(await Promise.all(all.map(({ granted }) => granted))).toEqual([true, true, true]);
    all.forEach(({ end }) => end());
  });

  test('pass over a waiter that gave up', async () => {
    const tenantId = randomUUID();
    const first = ask(here, tenantId);
    await first.granted;
    const [second, third] = [ask(there, tenantId), ask(there, tenantId)];
    second.end();
    await expect(second.granted).rejects.toThrow('ended');
    expect(third.isHeld).toBe(false);
    first.end();
    await third.granted;
    third.end();
    await expect(here(tenantId, 'job', AbortSignal.abort(new Error('late')))).rejects.toThrow('late');
  });
});

describe.runIf(redisUrl)('between nodes', () => {
  test('a busy node does not starve another', async () => {
    const [busy, quiet] = [await startRedisNode(), await startRedisNode()];
    const tenantId = randomUUID();
    const [first, second] = [ask(busy.lease, tenantId), ask(busy.lease, tenantId)];
    await first.granted;
    const other = ask(quiet.lease, tenantId);
    await new Promise(setImmediate);
    await quiet.client.ping();
    first.end();
    await other.granted;
    expect(second.isHeld).toBe(false);
    other.end();
    await second.granted;
    second.end();
    await vi.waitFor(async () => expect(await busy.client.keys(busy.store.tenantKey(tenantId, '*'))).toEqual([]), 9000);
  });

  test('a lease that ended while Redis was away is given up as soon as it is back', async () => {
    const [cutOff, other] = [await startRedisNode(6e6), await startRedisNode(6e6)];
    const tenantId = randomUUID();
    const held = ask(cutOff.lease, tenantId);
    await held.granted;
    const next = ask(other.lease, tenantId);
    cutOff.client.once('close', held.end).disconnect(true);
    expect(await next.granted).toBe(true);
    next.end();
  });

  test("a dead node's lease expires, and a node without Redis grants none", async () => {
    const [dying, living] = [await startRedisNode(300), await startRedisNode(300)];
    const tenantId = randomUUID();
    const held = ask(dying.lease, tenantId);
    await held.granted;
    dying.client.disconnect();
    const next = ask(living.lease, tenantId);
    expect(await next.granted).toBe(true);
    const refused = ask(dying.lease, tenantId, 'other');
    await expect(refused.granted).rejects.toThrow(/closed|writeable/);
    [held, next, refused].forEach(({ end }) => end());
  });
});
