import { randomUUID } from 'node:crypto';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { pino } from 'pino';
import { afterAll, expect, test } from 'vitest';
import { openBackends } from './backends.ts';

const db = await openTestDatabase();
const redisUrl = process.env.TEST_REDIS_URL;
const options = { db, installationId: randomUUID(), redisUrl, log: pino({ enabled: false }), maxBacklog: 20 };
const backends = await openBackends(options);
// Embedded mode has only one node.
const peer = redisUrl ? await openBackends(options) : backends;
afterAll(async () => {
  backends.close();
  peer.close();
  await db.close();
});

const gateOf = (...bounds) => ({
  tenantId: randomUUID(),
  limits: bounds.map((bound) => ({ scope: 'server', id: randomUUID(), ...bound })),
});

async function admitMany(gate, count, nodes = [backends, peer]) {
  const refusals = await Promise.all(
    Array.from({ length: count }, (_, i) => nodes[i % nodes.length].admit(`${gate.tenantId}${i % 5}`, gate)),
  );
  return { admitted: refusals.filter((refusal) => !refusal).length, refusal: refusals.findLast(Boolean) };
}

test.each([
  { limit: 100, windowMs: 60_000 },
  { limit: 100, period: 'day' },
  { limit: 100, period: 'month' },
])('of 1,000 calls at once, %o admits exactly its limit', async (bound) => {
  const { admitted, refusal } = await admitMany(gateOf(bound), 1000);
  expect(admitted).toBe(100);
  expect(refusal).toMatchObject({ reason: 'rate_limited', limit: bound });
  expect(refusal.retryAfterMs).toBeGreaterThan(0);
  expect(refusal.retryAfterMs).toBeLessThanOrEqual(bound.windowMs ?? 31 * 86_400_000);
});

test('a call that one limit refuses spends none of another', async () => {
  const gate = gateOf({ limit: 10, windowMs: 60_000 }, { limit: 3, windowMs: 60_000 });
  expect((await admitMany(gate, 50)).admitted).toBe(3);
  expect((await admitMany({ ...gate, limits: [gate.limits[0]] }, 50)).admitted).toBe(7);
});

test('a refused caller that keeps trying waits no longer, and gets in when the window has passed', async () => {
  const gate = gateOf({ limit: 1, windowMs: 1500 });
  await backends.admit('k', gate);
  const waits = [];
  await expect
    .poll(async () => waits.push((await backends.admit('k', gate))?.retryAfterMs) && waits.at(-1), { timeout: 20_000 })
    .toBeUndefined();
  expect(waits.slice(0, -1)).toEqual(waits.slice(0, -1).sort((a, b) => b - a));
});

test.each([{ windowMs: 600_000 }, { period: 'day' }])(
  'bursts far below a limit with %o leave it exact: what was taken in advance is spent or given back',
  async (window) => {
    const gate = gateOf({ limit: 40_000, ...window });
    let admitted = 0;
    for (let burst = 0; burst < 20; burst++) admitted += (await admitMany(gate, 300 - 14 * burst)).admitted;
    const takeRest = async () => (admitted += (await admitMany(gate, 20_000)).admitted);
    await expect.poll(takeRest, { timeout: 30_000 }).toBeGreaterThanOrEqual(40_000);
    expect(await takeRest()).toBe(40_000);
  },
);

test('a quota outlasts a restart', async () => {
  const gate = gateOf({ limit: 5, period: 'month' });
  expect((await admitMany(gate, 3)).admitted).toBe(3);
  const restarted = await openBackends(options);
  expect((await admitMany(gate, 5, [restarted])).admitted).toBe(2);
  restarted.close();
});

test('a cap on concurrent calls holds across nodes, and frees a place when a call ends', async () => {
  const gate = gateOf({ concurrent: 2 });
  expect(await backends.admit('a', gate)).toBeUndefined();
  expect(await peer.admit('b', gate)).toBeUndefined();
  expect((await admitMany(gate, 40)).admitted).toBe(0);
  backends.release(gate);
  await expect.poll(() => peer.admit('b', gate)).toBeUndefined();
  expect((await admitMany(gate, 40)).admitted).toBe(0);
});

test('a full audit backlog refuses its own tenant only, until it is drained', async () => {
  const gate = gateOf();
  const { tenantId } = gate;
  const events = Array.from({ length: 20 }, (_, i) => `{"n":${i}}`);
  await Promise.all(events.map((event) => backends.record(tenantId, event)));
  expect(await backends.admit('k', gate)).toEqual({ reason: 'backlog_full' });
  expect(await backends.admit('other', gateOf())).toBeUndefined();

  const stream = backends.auditStreams.at(-1);
  expect(await stream.pendingTenants()).toContain(tenantId);
  const page = await db.asTenant(tenantId, (tx) => stream.read(tenantId, tx));
  expect(page.batches.join('\n').split('\n')).toEqual(events);
  await page.acknowledge();
  expect(await stream.pendingTenants()).not.toContain(tenantId);
  expect(await backends.admit('k', gate)).toBeUndefined();
});

test('each node hears a message once, on its own topic', async () => {
  const heard = [];
  backends.relay.listen((message) => heard.push(message));
  backends.notices.listen((id) => heard.push(`notice ${id}`));
  await backends.relay.announce('own');
  await peer.relay.announce('other');
  await expect.poll(() => heard).toEqual(['own', 'other']);
});

test('the shelf is shared by nodes and not by tenants', async () => {
  await backends.shelf.write('acme', 'key', ['a', '1']);
  await backends.shelf.write('acme', 'key', ['b', '2']);
  await peer.shelf.write('acme', 'key', ['a', undefined]);
  expect(await peer.shelf.read('acme', 'key')).toEqual({ b: '2' });
  expect(await peer.shelf.read('globex', 'key')).toEqual({});
  await peer.shelf.remove('acme', 'key');
  expect(await backends.shelf.read('acme', 'key')).toEqual({});
});
