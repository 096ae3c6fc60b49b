import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { database, initMCPFusion } from '@mcpfusion/core';
import { createMCPFusionTester } from '@mcpfusion/testing';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createProject, runCli, typeCheck } from './cli.ts';
import { startServices } from './services.ts';
import { startStack, TEST_STORES } from './stack.ts';

const SHOP = join(import.meta.dirname, 'fixtures/shop');
const cleanup = new AsyncDisposableStack();
let project;

beforeAll(async () => {
  project = cleanup.use(
    await createProject('--vector', 'prisma', '--from', join(SHOP, 'schema.prisma'), '--shared', 'Currency'),
  );
});
afterAll(() => cleanup.disposeAsync());

test('the project type-checks and passes its test with no database', async () => {
  expect(await typeCheck(project)).toBe('');
  expect(await project.run('test')).toMatchObject({ code: 0 });
  expect(await project.read('src/generated/skipped.txt')).toMatch(
    /Tenant \(create, delete\).*Currency \(create, update, delete\).*Operator: .*--shared Operator/s,
  );
});

describe.skipIf(!TEST_STORES)('on PostgreSQL', () => {
  let url, sql;

  // The platform never dials its own PostgreSQL, so the shop has another.
  beforeAll(async () => {
    const services = await startServices();
    cleanup.defer(() => services.stop());
    url = services.databaseUrl;
    sql = new pg.Client(url);
    await sql.connect();
    cleanup.defer(() => sql.end());
    await sql.query(readFileSync(join(SHOP, 'tables.sql'), 'utf8'));
    await sql.query("ALTER DATABASE postgres SET timezone = 'Asia/Kolkata'");
  });

  test("the project's own test runs its SQL", async () => {
    const { code, stdout } = await runCli(['test'], { cwd: project.path, env: { TEST_DATABASE_URL: url } });
    expect([code, stdout]).toEqual([0, expect.stringContaining('invoice.list runs on PostgreSQL')]);
    expect(stdout).not.toContain('is not set');
  });

  test('a transaction commits whole or not at all, and none outlives its call', async () => {
    await sql.query('CREATE TABLE marks (name text PRIMARY KEY)');
    const f = initMCPFusion();
    const registry = f.registry();
    const mark = (db, name) => db.query('INSERT INTO marks VALUES ($1)', [name]);
    const tool = (name, work) => f.action(name).handle((_, ctx) => work(database(ctx)));
    registry.registerAll(
      tool('kept', (db) => db.transaction(() => mark(db, 'kept'))),
      tool('swallowed', (db) => db.transaction(() => mark(db, 'a').then(() => mark(db, 'a').catch(() => {})))),
      tool('abandoned', (db) => db.query('BEGIN').then(() => mark(db, 'b'))),
      tool('read', async (db) => (await db.query('SELECT name FROM marks')).rows),
    );
    const tester = createMCPFusionTester(registry, { credentials: { DATABASE_URL: url } });
    const failed = [];
    for (const name of ['kept', 'swallowed', 'abandoned']) failed.push((await tester.callTool(name)).isError);
    expect(failed).toEqual([false, true, false]);
    expect((await tester.callTool('read')).data).toEqual([{ name: 'kept' }]);
  });

  /** Each gives a new tenant's id, and a way to call tools as that tenant. */
  const HOSTS = {
    async 'in the tester'() {
      const { registry } = await import(join(project.path, 'src/registry.ts'));
      const { contextFactory } = await import(join(project.path, 'src/context.ts'));
      const tester = createMCPFusionTester(registry, { contextFactory, credentials: { DATABASE_URL: url } });
      return async () => {
        const tenantId = crypto.randomUUID();
        return [
          tenantId,
          async (tool, args) => (await tester.callTool(tool, args, { principal: { tenantId } })).rawResponse,
        ];
      };
    },
    async deployed() {
      const stack = cleanup.use(await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } }));
      return async () => {
        const server = await stack.deploy(
          { entry: join(project.path, 'src/server.ts') },
          { secrets: { DATABASE_URL: url } },
        );
        return [server.tenantId, (tool, args) => server.call(tool, args)];
      };
    },
  };

  describe.each(Object.keys(HOSTS))('%s', (host) => {
    let acme, globex;

    beforeAll(async () => {
      const addTenant = await HOSTS[host]();
      async function open(name) {
        const [id, send] = await addTenant();
        await sql.query('INSERT INTO "Tenant" VALUES ($1, $2)', [id, name]);
        const call = async (tool, args = {}) => {
          const { isError, content } = await send(tool, args);
          if (isError) throw new Error(content[0].text);
          return JSON.parse(content[0].text);
        };
        const customer = await call('customer.create', { email: `${name}@example.com` });
        const invoice = await call('invoice.create', { customerId: customer.id });
        await call('line.create', { invoiceId: invoice.id, position: 1, order: name });
        const note = await call('note.create', { invoiceId: invoice.id, position: 1 });
        await call('product.create', { sku: 'same', name });
        return { id, call, customer, invoice, note };
      }
      acme = await open('acme');
      globex = await open('globex');
    });

    test('values of every type survive create, read, update and delete', async () => {
      const values = {
        customerId: acme.customer.id,
        status: 'PAID',
        history: ['OPEN', 'PAID'],
        total: '12345678901234567890.12',
        views: '9007199254740993',
        sent: false,
        meta: [{ note: "'; DROP TABLE customers; --" }],
        scan: '/wAK',
      };
      const created = await acme.call('invoice.create', { ...values, dueAt: '2030-01-01T01:30:00+02:00' });
      expect(created).toMatchObject({
        ...values,
        dueAt: '2029-12-31T23:30:00Z',
        id: expect.stringMatching(/^c[a-z\d]{24}$/),
      });
      for (const time of [created.createdAt, created.updatedAt])
        expect(Math.abs(Date.parse(time) - Date.now())).toBeLessThan(3_600_000);
      expect(acme.customer.id).toMatch(/^.{14}7/);
      const { id } = created;
      expect(await acme.call('invoice.get', { id })).toEqual(created);
      expect((await acme.call('invoice.list', { status: 'PAID' })).items).toEqual([created]);

      await sql.query(`UPDATE "Invoice" SET "updatedAt" = '2001-01-01' WHERE id = $1`, [id]);
      const updated = await acme.call('invoice.update', { id, sent: null, meta: { apiKey: 'x', a: 1 } });
      expect(updated).toEqual({ ...created, sent: null, meta: { a: 1 }, updatedAt: expect.not.stringMatching(/^200/) });
      await acme.call('invoice.delete', { id });
      await expect(acme.call('invoice.get', { id })).rejects.toThrow('NOT_FOUND');
    });

    test('secret and tenant fields can be neither read nor set', async () => {
      const { id } = acme.customer;
      await sql.query("UPDATE customers SET password_hash = 'x' WHERE id = $1", [id]);
      expect(await acme.call('customer.get', { id })).toEqual({ id, email: 'acme@example.com', referrerId: null });
      for (const field of [{ tenantId: globex.id }, { passwordHash: 'x' }]) {
        await expect(acme.call('customer.list', field)).rejects.toThrow('validation_error');
        await expect(acme.call('customer.update', { id, ...field })).rejects.toThrow('validation_error');
        await expect(acme.call('customer.create', { email: 'a', ...field })).rejects.toThrow('validation_error');
      }
    });

    test("one tenant cannot read, change or delete another's rows", async () => {
      const theirs: [string, object, object][] = [
        ['customer', { id: globex.customer.id }, { email: 'x' }],
        ['invoice', { id: globex.invoice.id }, { customerId: acme.customer.id }],
        ['line', { invoiceId: globex.invoice.id, position: 1 }, { order: 'x' }],
        ['note', { id: globex.note.id }, { invoiceId: acme.invoice.id }],
      ];
      for (const [model, key, change] of theirs) {
        const before = await globex.call(`${model}.get`, key);
        expect((await acme.call(`${model}.list`, key)).items).toEqual([]);
        await expect(acme.call(`${model}.get`, key)).rejects.toThrow('"NOT_FOUND"');
        await expect(acme.call(`${model}.update`, { ...key, ...change })).rejects.toThrow('"NOT_FOUND"');
        await expect(acme.call(`${model}.delete`, key)).rejects.toThrow('"NOT_FOUND"');
        expect(await globex.call(`${model}.get`, key)).toEqual(before);
      }
      await acme.call('product.update', { sku: 'same', name: 'renamed' });
      await acme.call('tenant.update', { name: 'renamed' });
      expect(await globex.call('product.get', { sku: 'same' })).toEqual({ sku: 'same', name: 'globex' });
      expect((await globex.call('tenant.list')).items).toEqual([{ name: 'globex' }]);
      expect(await globex.call('currency.get', { code: 'EUR' })).toEqual({ code: 'EUR', name: 'Euro' });
    });

    test("a foreign key cannot point at another tenant's row, which looks like a missing one", async () => {
      const dump = async () =>
        (
          await sql.query(
            'SELECT (SELECT json_agg(t ORDER BY id) FROM customers t) c, (SELECT json_agg(t ORDER BY id) FROM "Invoice" t) i, (SELECT json_agg(t) FROM "Line" t) l, (SELECT json_agg(t ORDER BY id) FROM "Note" t) n',
          )
        ).rows;
      const before = await dump();
      const missing = await acme
        .call('invoice.create', { customerId: crypto.randomUUID() })
        .catch((error) => error.message);
      expect(missing).toContain('RELATED_NOT_FOUND');
      for (const [tool, args] of [
        ['invoice.create', { customerId: globex.customer.id }],
        ['invoice.update', { id: acme.invoice.id, customerId: globex.customer.id }],
        ['customer.update', { id: acme.customer.id, referrerId: globex.customer.id }],
        ['line.create', { invoiceId: globex.invoice.id, position: 2, order: 'x' }],
        // Its key is taken, which must not give it away.
        ['line.create', { invoiceId: globex.invoice.id, position: 1, order: 'x' }],
        ['note.update', { id: acme.note.id, invoiceId: globex.invoice.id }],
      ]) {
        await expect(acme.call(tool, args)).rejects.toThrow(missing);
      }
      expect(await dump()).toEqual(before);
    });

    test('pages cover each row once', async () => {
      const { id: invoiceId } = await globex.call('invoice.create', { customerId: globex.customer.id });
      await sql.query(`INSERT INTO "Line" SELECT $1, n, 'paged' FROM generate_series(1, 250) n`, [invoiceId]);
      const positions = [];
      let cursor;
      do {
        const page = await globex.call('line.list', { order: 'paged', limit: 100, cursor });
        positions.push(...page.items.map(({ position }) => position));
        cursor = page.nextCursor;
      } while (cursor);
      expect(positions).toEqual(Array.from({ length: 250 }, (_, index) => index + 1));
      expect((await globex.call('line.list')).items).toHaveLength(25);
      await expect(globex.call('line.list', { cursor: 'nonsense' })).rejects.toThrow('INVALID_ARGUMENT');
    });

    test("the database's refusals say what to do", async () => {
      await expect(acme.call('customer.create', { email: 'acme@example.com' })).rejects.toThrow('ALREADY_EXISTS');
      await expect(acme.call('customer.delete', { id: acme.customer.id })).rejects.toThrow('IN_USE');
      await expect(acme.call('customer.get', { id: 'not a uuid' })).rejects.toThrow('INVALID_ARGUMENT');
      await expect(acme.call('invoice.update', { id: acme.invoice.id, dueAt: '01/02/2030' })).rejects.toThrow(
        'with its zone',
      );
    });
  });
});
