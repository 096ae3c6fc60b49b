import { randomUUID } from 'node:crypto';
import { openBackends } from '@fusegate/platform';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { pino } from 'pino';
import { afterAll, expect, test } from 'vitest';
import { createCounters, MAX_COUNTERS } from './counters.ts';
import { MAX_LEASES_PER_CALL } from './holdings.ts';
import { createLanes } from './lanes.ts';
import { createServices } from './services.ts';
import { MAX_KEYS, MAX_SERVER_KIB, MAX_VALUE_KIB, readState } from './state.ts';

const log = pino({ enabled: false });
const db = await openTestDatabase();
const backends = await openBackends({ db, installationId: randomUUID(), redisUrl: process.env.TEST_REDIS_URL, log });
const services = createServices({ db, backends, now: Date.now, log });
afterAll(() => (backends.close(), db.close()));

async function createServer() {
  const [tenantId, serverId] = [randomUUID(), randomUUID()];
  await db.unscoped.tenant.create({
    data: { id: tenantId, name: 'acme', servers: { create: { id: serverId, name: 'test' } } },
  });
  return { tenantId, serverId };
}

function openCall(server, host = services) {
  const line = host.open(server);
  const ask = async (service, request) => JSON.parse(await line.ask(service, JSON.stringify(request)));
  return { ask, [Symbol.dispose]: () => line.close() };
}

async function put(server, key, json) {
  using call = openCall(server);
  await call.ask('loadState', { key });
  await call.ask('saveState', { key, json });
}

test('concurrent calls lose no update, and another server sees none of it', async () => {
  const server = await createServer();
  await Promise.all(
    Array.from({ length: 50 }, async () => {
      using call = openCall(server);
      const count = Number(await call.ask('loadState', { key: 'count' }));
      await call.ask('saveState', { key: 'count', json: String(count + 1) });
    }),
  );
  expect(await readState(db, { ...server, key: 'count' })).toBe('50');
  expect(await readState(db, { ...server, tenantId: randomUUID(), key: 'count' })).toBeNull();
  using stranger = openCall(await createServer());
  expect(await stranger.ask('loadState', { key: 'count', ...server })).toBeNull();
});

test('a call can take its own lease again, and save twice, and its text is kept as written', async () => {
  using call = openCall(await createServer());
  const json = '{"z":"\\u0000é😀", "a":1}';
  await Promise.all([call.ask('lease', { name: 'k' }), call.ask('lease', { name: 'k' })]);
  await call.ask('loadState', { key: 'k' });
  await Promise.all([call.ask('saveState', { key: 'k', json: '1' }), call.ask('saveState', { key: 'k', json })]);
  expect(await call.ask('loadState', { key: 'k' })).toBe(json);
});

test.each([null, '0'])('a call that lost its lease overwrites nothing, when it had loaded %s', async (before) => {
  const server = await createServer();
  if (before) await put(server, 'k', before);
  const leaseless = createServices({ db, backends: { ...backends, lease: async () => {} }, now: Date.now, log });
  using stalled = openCall(server, leaseless);
  await stalled.ask('loadState', { key: 'k' });
  await put(server, 'k', '1');
  await expect(stalled.ask('saveState', { key: 'k', json: '2' })).rejects.toMatchObject({ code: 'conflict' });
  expect(await readState(db, { ...server, key: 'k' })).toBe('1');
});

test('a call saves only what it loaded, and nothing after its end', async () => {
  const server = await createServer();
  const call = openCall(server);
  await expect(call.ask('saveState', { key: 'k', json: '1' })).rejects.toMatchObject({ code: 'conflict' });
  await call.ask('loadState', { key: 'k' });
  call[Symbol.dispose]();
  await expect(call.ask('saveState', { key: 'k', json: '1' })).rejects.toMatchObject({ code: 'cancelled' });
  await expect(call.ask('lease', { name: 'k' })).rejects.toMatchObject({ code: 'cancelled' });
  expect(await readState(db, { ...server, key: 'k' })).toBeNull();
});

test('a value, the keys of a server, their total size and the leases of a call are capped', async () => {
  const tooLarge = { code: 'too_large' };
  const fill = ({ tenantId, serverId }, keys, bytes) => db.unscoped.$executeRaw`
    INSERT INTO states SELECT ${tenantId}::uuid, ${serverId}::uuid, n::text, repeat('1', ${bytes}::int), gen_random_uuid()
    FROM generate_series(1, ${keys}::int) n`;
  const largest = '1'.repeat(MAX_VALUE_KIB * 1024);

  const heavy = await createServer();
  await expect(put(heavy, 'last', `${largest}1`)).rejects.toMatchObject(tooLarge);
  await fill(heavy, MAX_SERVER_KIB / MAX_VALUE_KIB - 1, largest.length);
  await put(heavy, 'last', largest);
  await expect(put(heavy, 'over', '1')).rejects.toMatchObject(tooLarge);

  const wide = await createServer();
  await fill(wide, MAX_KEYS - 1, 1);
  await put(wide, 'last', '1');
  await expect(put(wide, 'over', '1')).rejects.toMatchObject(tooLarge);
  await put(wide, 'last', largest);

  using call = openCall(wide);
  for (let index = 0; index < MAX_LEASES_PER_CALL; index++) await call.ask('lease', { name: `l${index}` });
  await expect(call.ask('lease', { name: 'over' })).rejects.toMatchObject(tooLarge);
});

test("a tenant's flood of work on its state runs a few at a time, and its neighbour's does not wait", async () => {
  const inLane = createLanes();
  const stall = Promise.withResolvers();
  let started = 0;
  const flood = Array.from({ length: 100 }, () => inLane('acme', () => (started++, stall.promise)));
  expect([await inLane('globex', async () => 'served'), started]).toEqual(['served', 4]);
  stall.reject(new Error('failed'));
  await Promise.allSettled(flood);
  expect(started).toBe(100);
});

test('admit counts by server and key, and says how long to wait', async () => {
  using call = openCall(await createServer());
  using other = openCall(await createServer());
  const request = { key: 'ann', limit: 3, windowMs: 600_000 };
  const answers = await Promise.all(Array.from({ length: 5 }, () => call.ask('admit', request)));
  expect(answers.map((answer) => answer?.retryAfterMs > 0)).toEqual([false, false, false, true, true]);
  expect(await call.ask('admit', { ...request, key: 'bob' })).toBeNull();
  expect(await other.ask('admit', request)).toBeNull();
});

test("a tenant's counters are capped until they expire, and its neighbour is still served", async () => {
  let nowMs = 0;
  const count = createCounters(
    async () => undefined,
    () => nowMs,
  );
  const ask = (tenantId, key) => count({ tenantId, serverId: 's' }, { key, limit: 1, windowMs: 60_000 });
  for (let index = 0; index < MAX_COUNTERS; index++) await ask('acme', String(index));
  await expect(ask('acme', 'over')).rejects.toMatchObject({ code: 'rate_limited' });
  expect([await ask('acme', '0'), await ask('globex', 'over')]).toEqual([null, null]);
  nowMs = 60_000;
  expect(await ask('acme', 'over')).toBeNull();
});

test.each([
  ['lease', null],
  ['lease', { name: '' }],
  ['loadState', { key: 'a\0b' }],
  ['loadState', { key: '\ud800' }],
  ['loadState', { key: 'k'.repeat(513) }],
  ['saveState', { key: 'k', json: '{' }],
  ['admit', { key: 'k', limit: 0, windowMs: 1 }],
  ['admit', { key: 'k', limit: 1, windowMs: 1e15 }],
])('a bad request to %s is refused', async (service, request) => {
  using call = openCall({ tenantId: randomUUID(), serverId: randomUUID() });
  await expect(call.ask(service, request)).rejects.toMatchObject({ code: 'bad_request' });
  await expect(call.ask('constructor', {})).rejects.toMatchObject({ code: 'not_found' });
});
