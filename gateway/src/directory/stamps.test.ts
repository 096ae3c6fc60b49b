import { randomUUID } from 'node:crypto';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { pino } from 'pino';
import { afterAll, expect, test } from 'vitest';
import { createDirectory } from './directory.ts';
import { createStampReader, STAMPED_ROWS } from './stamps.ts';

const db = await openTestDatabase();
afterAll(() => db[Symbol.asyncDispose]());
const { unscoped } = db;

async function addServer(kind = 'hosted') {
  const [tenantId, serverId] = [randomUUID(), randomUUID()];
  await unscoped.tenant.create({ data: { id: tenantId, name: 'acme' } });
  await unscoped.server.create({ data: { id: serverId, tenantId, name: 'orders', kind } });
  return { tenantId, serverId };
}

/** No notice ever reaches it. */
function openDirectory(database = db) {
  return createDirectory({ db: database, notices: { listen() {} }, now: Date.now, log: pino({ enabled: false }) });
}

test('a server is read again only when it has changed, announced or not', async () => {
  const { tenantId, serverId } = await addServer();
  const { servers } = openDirectory();
  const load = () => servers.load(`${tenantId}/${serverId}`);
  const first = await load();
  expect(await load()).toBe(first);
  await unscoped.tenant.update({ where: { id: tenantId }, data: { suspended: true } });
  expect((await load()).whyClosed('anyone')).toContain('suspended');
  await unscoped.server.delete({ where: { id: serverId } });
  expect(await load()).toBeUndefined();
});

test("each write to a server's rows changes its stamp, and no other server's", async () => {
  const [own, other] = [await addServer(), await addServer()];
  const { tenantId, serverId } = own;
  const readStamp = createStampReader(db);
  const readBoth = () => Promise.all([serverId, other.serverId].map(readStamp));
  const [id, ciphertext] = [randomUUID(), new Uint8Array(1)];
  const writes = [
    ['policy', { tenantId, subjectId: serverId, json: '{}' }],
    ['policy', { tenantId, subjectId: tenantId, json: '{}' }],
    ['killSwitch', { ...own, id }],
    ['killSwitch', { tenantId, id }],
    ['captureWindow', { ...own, until: new Date() }],
    ['accountProvider', { ...own, id, name: 'crm', terms: {} }],
    ['secret', { ...own, id, name: 'KEY', ciphertext }],
    ['clientCertificate', { ...own, id, chain: '', ciphertext }],
    ['remote', { ...own, version: id, url: '', ciphertext, dueAt: new Date() }],
  ].flatMap(([model, data]) => [
    () => unscoped[model].create({ data }),
    () => unscoped[model].updateMany({ where: { tenantId }, data }),
    () => unscoped[model].deleteMany({ where: { tenantId } }),
  ]);
  writes.push(() => unscoped.server.update({ where: { id: serverId }, data: { enabled: false } }));
  for (const [index, write] of writes.entries()) {
    const before = await readBoth();
    await write();
    const after = await readBoth();
    expect([index, after[0] === before[0], after[1] === before[1]]).toEqual([index, false, true]);
  }
});

test('the stamp covers every table that a server is read from', async () => {
  const { tenantId, serverId } = await addServer('remote');
  const read = new Set();
  const asTenant = (id, work) =>
    db.asTenant(id, async (tx) => {
      const result = await work(tx);
      const locked = await tx.$queryRaw`
        SELECT relname::text FROM pg_locks JOIN pg_class ON oid = relation
        WHERE pid = pg_backend_pid() AND relkind = 'r' AND relnamespace = 'public'::regnamespace`;
      for (const { relname } of locked) read.add(relname);
      return result;
    });
  await openDirectory({ ...db, asTenant }).servers.load(`${tenantId}/${serverId}`);
  expect(read).toEqual(new Set(['servers', ...Object.keys(STAMPED_ROWS)]));
});
