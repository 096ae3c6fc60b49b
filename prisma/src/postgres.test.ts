import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { Client } from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { isDatabaseDown, openDatabase } from './index.ts';
import { createDatabase } from './testing.ts';

const distDir = join(import.meta.dirname, '../../dist');
const serverUrl = process.env.TEST_DATABASE_URL;

async function open(url, onError = console.error) {
  const db = await openDatabase({ distDir, source: { url: String(url) }, onError });
  onTestFinished(() => db.close());
  return db;
}

/** The message that a start is refused with, which must be one line and keep the password to itself. */
async function refusal(url) {
  const fault = await open(url).catch((error) => error);
  expect(fault.code).toBe('bad_setting');
  expect(fault.message).not.toContain('\n');
  expect(inspect(fault)).not.toContain('hunter2');
  return fault.message;
}

async function administer(sql, url = serverUrl) {
  const client = new Client(url);
  await client.connect();
  await client.query(sql).finally(() => client.end());
}

async function createOwner(attributes) {
  const name = `owner_${randomUUID().slice(0, 8)}`;
  await administer(`CREATE ROLE ${name} LOGIN PASSWORD 'hunter2' ${attributes}`);
  async function ownDatabase() {
    const url = new URL(await createDatabase(serverUrl));
    await administer(`ALTER DATABASE ${url.pathname.slice(1)} OWNER TO ${name}`);
    return Object.assign(url, { username: name, password: 'hunter2' });
  }
  return { name, ownDatabase };
}

test.each(['mysql://u:hunter2@127.0.0.1/db', 'postgres://127.0.0.1:1/hunter2@127.0.0.1/db', 'hunter2'])(
  'the malformed URL %s is refused without being quoted',
  async (url) => {
    expect(await refusal(url)).toContain('must look like');
  },
);

test('a server that hangs up gives one line', async () => {
  await using server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  expect(await refusal(`postgres://u:hunter2@127.0.0.1:${server.address().port}/db`)).toContain('Cannot connect');
});

describe.runIf(serverUrl)('on PostgreSQL', () => {
  test('a wrong password gives one line', async () => {
    expect(await refusal(Object.assign(new URL(serverUrl), { password: 'hunter2' }))).toContain(
      'password authentication failed',
    );
  });

  test('several nodes of several databases migrate at once, as an owner with CREATEROLE', async () => {
    const owner = await createOwner('CREATEROLE');
    const urls = [await owner.ownDatabase(), await owner.ownDatabase(), await owner.ownDatabase()];
    for (const db of await Promise.all([...urls, ...urls].map((url) => open(url)))) {
      const id = randomUUID();
      await db.appendOutbox(id, '');
      expect(await db.asTenant(id, (tx) => tx.auditOutbox.count())).toBe(1);
    }
  });

  test('an owner without CREATEROLE is told what to ask for, and that is enough', async () => {
    const { name, ownDatabase } = await createOwner('');
    const url = await ownDatabase();
    const remedy = `CREATE ROLE fusegate_tenant_${name} NOLOGIN; GRANT fusegate_tenant_${name} TO ${name}`;
    expect(await refusal(url)).toContain(`needs CREATEROLE, or an administrator to run: ${remedy}`);
    await administer(remedy);
    await (await open(url)).ping();

    await administer(`ALTER ROLE fusegate_tenant_${name} BYPASSRLS`);
    expect(await refusal(url)).toContain('Row-level security does not bind');
  });

  test('a migration that differs from the one applied stops the start', async () => {
    const url = await createDatabase(serverUrl);
    await open(url);
    await administer(`UPDATE _prisma_migrations SET checksum = 'other'`, url);
    expect(await refusal(url)).toContain('another text of migration');
  });

  test('lost connections are an outage that passes', async () => {
    const url = new URL(await createDatabase(serverUrl));
    const sockets = [];
    let isUp = true;
    const relay = createServer((near) => {
      if (!isUp) return near.resetAndDestroy();
      const far = connect(Number(url.port), url.hostname);
      sockets.push(near, far);
      near
        .on('error', () => {})
        .pipe(far)
        .on('error', () => {})
        .pipe(near);
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void relay.close());
    await once(relay, 'listening');
    const errors = [];
    const db = await open(Object.assign(new URL(url), { port: relay.address().port }), (error) => errors.push(error));
    const id = randomUUID();
    await Promise.all([db.ping(), db.ping()]);

    const interrupted = db.asTenant(id, async (tx) => {
      await tx.tenant.create({ data: { id, name: 'lost' } });
      isUp = false;
      for (const socket of sockets) socket.destroy();
      await expect.poll(() => errors.length).toBeGreaterThan(0);
    });
    await expect(interrupted).rejects.toSatisfy(isDatabaseDown);
    for (const attempt of [
      () => db.ping(),
      () => db.appendOutbox(id, ''),
      () => db.unscoped.tenant.count(),
      () => db.unscoped.$queryRaw`SELECT 1`,
      () => db.asTenant(id, (tx) => tx.tenant.count()),
    ]) {
      await expect(attempt()).rejects.toSatisfy(isDatabaseDown);
    }
    expect(inspect(errors, { depth: 9, showHidden: true })).not.toContain(url.password);

    isUp = true;
    expect(await db.unscoped.tenant.count()).toBe(0);
    const ended = db.asTenant(id, (tx) =>
      tx.$executeRaw`SET LOCAL statement_timeout = 1`.then(() => tx.$executeRaw`SELECT pg_sleep(1)`),
    );
    await expect(ended).rejects.toSatisfy(isDatabaseDown);
  });
});
