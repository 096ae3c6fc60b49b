import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { isDatabaseDown, Prisma } from './index.ts';
import { openTestDatabase } from './testing.ts';

const db = await openTestDatabase();
afterAll(() => db.close());

const TENANT_MODELS = ['tenant', 'server', 'token', 'secret', 'deployment', 'auditHead', 'auditBlock', 'auditOutbox'];

async function createTenant() {
  const tenantId = randomUUID();
  const serverId = randomUUID();
  const owned = () => ({ id: randomUUID(), tenantId, serverId });
  await db.asTenant(tenantId, async (tx) => {
    await tx.tenant.create({ data: { id: tenantId, name: 'acme' } });
    await tx.server.create({ data: { id: serverId, tenantId, name: 'billing', rateLimit: Prisma.DbNull } });
    await tx.token.create({ data: { ...owned(), kind: 'agent', name: 'bot', digest: randomUUID() } });
    await tx.secret.create({ data: { ...owned(), name: 'KEY', ciphertext: Uint8Array.of(0, 255) } });
    await tx.deployment.create({ data: { ...owned(), hash: 'h', bundle: Uint8Array.of(1), manifest: '{}' } });
    await tx.auditHead.create({ data: { tenantId, hash: '' } });
    await tx.auditBlock.create({
      data: { tenantId, firstSeq: 1, lastSeq: 1, oldest: new Date(), newest: new Date(), records: '{}' },
    });
  });
  await db.appendOutbox(tenantId, '{}');
  return tenantId;
}

const acme = await createTenant();
const globex = await createTenant();

test.each(TENANT_MODELS)('a tenant sees only its own %s, and the owner sees all', async (model) => {
  const rows = await db.asTenant(acme, (tx) => tx[model].findMany());
  expect(rows.map((row) => row.tenantId ?? row.id)).toEqual([acme]);
  expect(await db.unscoped[model].count()).toBeGreaterThan(1);
});

test("a tenant can neither change another's rows nor write in its name", async () => {
  const where = { tenantId: globex };
  expect(await db.asTenant(acme, (tx) => tx.server.updateMany({ where, data: { name: 'x' } }))).toEqual({ count: 0 });
  expect(await db.asTenant(acme, (tx) => tx.token.deleteMany({ where }))).toEqual({ count: 0 });
  for (const work of [
    (tx) => tx.tenant.create({ data: { id: randomUUID(), name: 'x' } }),
    (tx) => tx.auditOutbox.create({ data: { tenantId: globex, events: '' } }),
    (tx) => tx.auditOutbox.updateMany({ data: { tenantId: globex } }),
  ]) {
    await expect(db.asTenant(acme, work)).rejects.toThrow('row-level security');
  }
});

test.each([
  ['read the installation', (tx) => tx.installation.findMany()],
  ['change a sealed event', (tx) => tx.auditBlock.updateMany({ data: { records: '' } })],
  ['delete a sealed event', (tx) => tx.auditBlock.deleteMany()],
  ['truncate the log', (tx) => tx.$executeRaw`TRUNCATE audit_blocks`],
])('a tenant cannot %s', async (_name, work) => {
  await expect(db.asTenant(acme, work)).rejects.toThrow('permission denied');
});

test('concurrent work, some of it failing, keeps each caller to its own tenant', async () => {
  const tenants = Array.from({ length: 60 }, () => randomUUID());
  await Promise.all(
    tenants.map(async (id) => {
      await expect(db.appendOutbox(id, '\0')).rejects.toThrow('invalid byte sequence');
      await db.appendOutbox(id, id);
      const undone = db.asTenant(id, async (tx) => {
        await tx.auditOutbox.deleteMany();
        throw new Error('undo');
      });
      await expect(undone).rejects.toThrow('undo');
      expect(await db.unscoped.tenant.count()).toBe(2);
      expect(await db.asTenant(id, (tx) => tx.auditOutbox.findMany())).toMatchObject([{ events: id }]);
    }),
  );
});

test('the outbox gives back exactly the text that it was given', async () => {
  const text = fc.string({ unit: 'binary' }).map((value) => value.replaceAll('\0', ''));
  const property = fc.asyncProperty(text, fc.constantFrom(1, 5000), async (piece, times) => {
    const id = randomUUID();
    await db.appendOutbox(id, piece.repeat(times));
    expect((await db.asTenant(id, (tx) => tx.auditOutbox.findFirstOrThrow())).events).toBe(piece.repeat(times));
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('a bundle of several megabytes comes back whole', async () => {
  const bundle = Buffer.alloc(3_000_000, randomUUID());
  const stored = await db.asTenant(globex, async (tx) => {
    await tx.deployment.updateMany({ data: { bundle } });
    return tx.deployment.findFirstOrThrow();
  });
  expect(bundle.equals(stored.bundle)).toBe(true);
});

test('a refused statement is not an outage', async () => {
  const duplicate = await db.asTenant(acme, (tx) => tx.tenant.create({ data: { id: acme, name: '' } })).catch((e) => e);
  expect(duplicate).toBeInstanceOf(Prisma.PrismaClientKnownRequestError);
  expect(duplicate.code).toBe('P2002');
  const badId = await db.appendOutbox('not an id', '').catch((error) => error);
  expect(badId.code).toBe('22P02');
  expect([duplicate, badId, new Error('other'), undefined].some(isDatabaseDown)).toBe(false);
});

test('a transaction that runs out of time is an outage, and is undone', async () => {
  const slow = async (tx) => {
    await tx.tenant.updateMany({ data: { name: 'late' } });
    for (;;) await tx.tenant.count();
  };
  await expect(db.unscoped.$transaction(slow, { timeout: 50 })).rejects.toSatisfy(isDatabaseDown);
  expect(await db.unscoped.tenant.count({ where: { name: 'late' } })).toBe(0);
});

test('a connection that is given back in mid-transaction is not passed on', async () => {
  await db.unscoped.$executeRawUnsafe(`BEGIN; UPDATE tenants SET name = 'left'; SELECT enter_tenant('${acme}')`);
  expect(await db.unscoped.tenant.findMany()).toMatchObject([{ name: 'acme' }, { name: 'acme' }]);
  await db.appendOutbox(randomUUID(), '');
});

test('a write of several statements does not outlive the transaction that failed beside it', async () => {
  const id = randomUUID();
  const servers = Array.from({ length: 50 }, () => ({
    id: randomUUID(),
    name: 'stray',
    secrets: { create: { id: randomUUID(), name: 'KEY', ciphertext: Uint8Array.of(1) } },
  }));
  const write = Promise.withResolvers();
  const failed = db.asTenant(id, async (tx) => {
    write.resolve(tx.tenant.create({ data: { id, name: 'stray', servers: { create: servers } } }).catch(String));
    // Prisma would run two operations of the same tick as one batch, in order.
    await setImmediate();
    await tx.$executeRaw`SELECT 1`;
    throw new Error('undo');
  });
  await expect(failed).rejects.toThrow('undo');
  expect(await write.promise).toContain('The transaction has ended');
  expect(await db.unscoped.tenant.count({ where: { id } })).toBe(0);
});

test('a transaction that swallowed a failed statement is not reported as committed', async () => {
  const id = randomUUID();
  const work = db.asTenant(id, async (tx) => {
    await tx.tenant.create({ data: { id, name: 'once' } });
    await tx.tenant.create({ data: { id, name: 'twice' } }).catch(() => {});
  });
  await expect(work).rejects.toThrow('transaction is aborted');
  expect(await db.unscoped.tenant.count({ where: { id } })).toBe(0);
});

test('a transaction in plain SQL keeps to its tenant, commits all or nothing, and ends', async () => {
  const rename = (tx, name) => tx.$executeRaw`UPDATE servers SET name = ${name}`;
  const names = (tenantId) => db.asTenantInSql(tenantId, (tx) => tx.$queryRaw`SELECT name FROM servers`);
  const [own, other] = [await createTenant(), await createTenant()];
  const leaked = await db.asTenantInSql(own, async (tx) => (await rename(tx, 'kept'), tx));
  await expect(rename(leaked, 'late')).rejects.toThrow('has ended');
  const swallowing = db.asTenantInSql(own, async (tx) => {
    await rename(tx, 'undone');
    await tx.$executeRaw`SELECT 1 / 0`.catch(() => {});
  });
  await expect(swallowing).rejects.toThrow('rolled back');
  expect([await names(own), await names(other)]).toEqual([[{ name: 'kept' }], [{ name: 'billing' }]]);
});
