import { randomBytes, randomUUID, randomUUIDv7 } from 'node:crypto';
import { createKeyring } from '@fusegate/platform';
import { openCapture } from '@fusegate/platform/telemetry';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { pino } from 'pino';
import { afterAll, expect, test } from 'vitest';
import { createConnectorLogs } from './connector-logs.ts';
import { BURST_CHARS, CHARS_PER_SECOND, createLogStore, MAX_WAITING_CHARS } from './log-store.ts';

const db = await openTestDatabase();
const log = pino({ enabled: false });
const OUTPUT = { lane: 'output', callId: undefined } as const;
afterAll(() => db.close());

async function createSource() {
  const [tenantId, serverId] = [randomUUID(), randomUUID()];
  await db.unscoped.tenant.create({ data: { id: tenantId, name: 'acme' } });
  await db.unscoped.server.create({ data: { id: serverId, tenantId, name: 'test' } });
  return { tenantId, serverId };
}

function blocksOf({ serverId }) {
  return db.unscoped.logBlock.findMany({ where: { serverId }, orderBy: { lastId: 'asc' } });
}

/** As one gateway's one write. */
async function storeOnce(source, lane, line, laneBytes?) {
  const store = createLogStore({ db, log, now: Date.now, laneBytes });
  store.add(source, { lane, callId: undefined }, () => line);
  await store.close();
}

test('a server may log a burst, then its rate, and its neighbour is not charged for it', async () => {
  const [chatty, quiet] = [await createSource(), await createSource()];
  let nowMs = Date.now();
  const store = createLogStore({ db, log, now: () => nowMs });
  const flood = () => {
    let kept = 0;
    for (let n = 0; n < 1000; n++) store.add(chatty, OUTPUT, () => (kept++, 'x'.repeat(1000)));
    return kept * 1000;
  };
  expect(flood()).toBe(BURST_CHARS);
  store.add(quiet, OUTPUT, () => 'heard');
  await expect.poll(() => store.counts, { timeout: 20_000 }).toEqual({ stored: 251, dropped: 750 });
  expect(flood()).toBe(0);
  nowMs += 1000;
  expect(flood()).toBe(CHARS_PER_SECOND);
  await store.close();
  expect(await blocksOf(quiet)).toMatchObject([{ lines: 'heard' }]);
  expect((await blocksOf(chatty))[0].lines.split('\n').at(-1)).toContain('dropped: 750');
});

test("many chatty servers take neither a quiet tenant's room nor its turn", async () => {
  const written = [];
  const $executeRaw = async (_sql, json) => written.push(JSON.parse(json));
  const store = createLogStore({ db: { unscoped: { $executeRaw } }, log, now: Date.now });
  const line = 'x'.repeat(8000);
  for (let server = 0; server < 600; server++) {
    const source = { tenantId: `chatty ${Math.floor(server / 200)}`, serverId: String(server) };
    for (let n = 0; n < 32; n++) store.add(source, OUTPUT, () => line);
  }
  store.add({ tenantId: 'quiet', serverId: 'quiet' }, OUTPUT, () => 'heard');
  await store.close();
  expect(store.counts.stored * line.length).toBeLessThan(MAX_WAITING_CHARS);
  expect(written.slice(0, 4).flat().at(3)).toMatchObject({ tenantId: 'quiet', lines: 'heard' });
});

test('a full lane loses its oldest blocks, and no other lane or server loses any', async () => {
  const [chatty, quiet] = [await createSource(), await createSource()];
  await storeOnce(quiet, 'output', 'a neighbour', 3000);
  await storeOnce(chatty, 'errors', 'an early error', 3000);
  for (let n = 0; n < 10; n++) await storeOnce(chatty, 'output', String(n).padEnd(600), 3000);
  expect((await blocksOf(chatty)).map(({ lines }) => lines.trim())).toEqual(['an early error', '7', '8', '9']);
  expect(await blocksOf(quiet)).toHaveLength(1);
});

test('gateways that write at once give every line an id of its own', async () => {
  const source = await createSource();
  await Promise.all(Array.from({ length: 8 }, () => storeOnce(source, 'output', 'line')));
  expect((await blocksOf(source)).map(({ firstId }) => Number(firstId))).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
});

test("a deleted server's lines, or those under the wrong tenant, are left out of a write that others share", async () => {
  const [source, other] = [await createSource(), await createSource()];
  const store = createLogStore({ db, log, now: Date.now });
  store.add({ ...source, serverId: randomUUID() }, OUTPUT, () => 'gone');
  store.add({ ...other, tenantId: source.tenantId }, OUTPUT, () => 'astray');
  store.add(source, OUTPUT, () => 'kept');
  await store.close();
  expect([await blocksOf(source), await blocksOf(other)]).toMatchObject([[{ lines: 'kept' }], []]);
});

test('lines wait out an outage of the database', async () => {
  const source = await createSource();
  let failures = 1;
  const $executeRaw = (...args) =>
    failures-- > 0 ? Promise.reject(new Error('Connection terminated')) : db.unscoped.$executeRaw(...args);
  const store = createLogStore({ db: { unscoped: { $executeRaw } }, log, now: Date.now });
  store.add(source, OUTPUT, () => 'patient');
  await expect.poll(() => blocksOf(source), { timeout: 20_000 }).toMatchObject([{ lines: 'patient' }]);
  await store.close();
});

test('a capture is stored encrypted, and opens only for its own call', async () => {
  const source = await createSource();
  const keyring = createKeyring(randomBytes(32));
  const store = createLogStore({ db, log, now: Date.now });
  const server = { id: source.serverId, tenantId: source.tenantId, captureUntilMs: Infinity };
  const callId = randomUUIDv7();
  const order = { method: 'tools/call', params: { name: 'find', arguments: { who: 'private person' } } };
  createConnectorLogs({ store, keyring, now: Date.now }).noteCall({ callId, server }, order, { result: { n: 1 } });
  await store.close();
  const [{ lines }] = await blocksOf(source);
  const { sealed } = JSON.parse(lines);
  expect(lines + Buffer.from(sealed, 'base64').toString()).not.toContain('private person');
  expect(openCapture(keyring, { ...source, callId }, sealed).arguments).toBe('{"who":"private person"}');
  expect(() => openCapture(keyring, { ...source, callId: randomUUIDv7() }, sealed)).toThrow(/another place/);
});
