import { randomUUID } from 'node:crypto';
import { connect, createServer } from 'node:net';
import { TLSSocket } from 'node:tls';
import { createEgress, parseCidrs, parseConnectionString } from '@fusegate/platform/egress';
import { createDatabase } from '@fusegate/prisma/testing';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { makeCertificates } from '../../../../infra/platform/src/egress/fixtures/certificates.ts';
import { listen } from '../../../../infra/platform/src/egress/fixtures/listeners.ts';
import { createServices } from '../services.ts';

const postgresUrl = process.env.TEST_DATABASE_URL && (await createDatabase(process.env.TEST_DATABASE_URL));

/** Gives a function that opens one call of a server whose credential DB holds `url`. */
function startHost(url, { open = '127.0.0.1', ca, neverDial = [], ...databaseLimits } = {}) {
  const egress = createEgress({ allowPrivate: parseCidrs(open), neverDial, ca });
  const services = createServices({
    backends: {},
    egress,
    databaseLimits,
    now: Date.now,
    log: pino({ enabled: false }),
  });
  onTestFinished(() => services.close().then(() => egress.close()));
  const databases = new Map([['DB', parseConnectionString(url)]]);
  return ({ tenantId = 'acme', serverId = 's' } = {}) => {
    const line = services.open({
      tenantId,
      serverId,
      version: '1',
      databases,
      network: { tenantId, allowHosts: null },
    });
    const query = async (sql, params = [], credential = 'DB') =>
      JSON.parse(await line.ask('query', JSON.stringify({ credential, sql, params })));
    const one = async (sql) => Object.values((await query(sql)).rows[0])[0];
    return { query, one, end: () => line.close(), [Symbol.dispose]: () => line.close() };
  };
}

function message(type, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part, 'latin1')));
  return Buffer.concat([Buffer.from(type), int32(body.length + 4), body]);
}
function int32(number) {
  return Buffer.from(Int32Array.of(number).buffer).reverse();
}
const READY = Buffer.concat([message('R', int32(0)), message('Z', 'I')]);
const ONE_COLUMN = message('T', '\0\x01a\0', Buffer.alloc(18));

/** Answers each thing that it receives with the next reply. */
async function startImpostor(...replies) {
  const received = [];
  const listener = await listen(
    createServer((socket) => {
      const left = [...replies];
      socket.on('data', (chunk) => (received.push(chunk.toString('latin1')), socket.write(left.shift() ?? '')));
    }),
  );
  return { ...listener, received, url: `postgres://ann@127.0.0.1:${listener.port}/shop?sslmode=disable` };
}

test('a closed address and our own database get no connection, and an unset credential says where to set it', async () => {
  using impostor = await startImpostor();
  for (const settings of [{ open: '' }, { neverDial: [{ host: '127.0.0.1', port: impostor.port }] }]) {
    using call = startHost(impostor.url, settings)();
    await expect(call.query('SELECT 1')).rejects.toMatchObject({ code: 'egress_denied' });
    await expect(call.query('SELECT 1', [], 'OTHER')).rejects.toThrow('PUT /api/v1/servers/s/secrets/OTHER');
  }
  expect(impostor.sockets).toEqual([]);
});

test("nothing of the host's environment reaches a database, and nothing of a login reaches the guest", async () => {
  for (const name of ['PGPASSWORD', 'PGOPTIONS', 'PGAPPNAME', 'PGREPLICATION', 'PGUSER'])
    vi.stubEnv(name, 'of-the-host');
  onTestFinished(() => vi.unstubAllEnvs());
  using impostor = await startImpostor(message('R', int32(3)), message('E', 'C28P01\0Mno user ann\0\0'));
  using call = startHost(impostor.url)();
  await expect(call.query('SELECT 1')).rejects.toThrow(/^(?!.*ann).*28P01/);
  expect(impostor.received).toEqual([expect.not.stringContaining('of-the-host'), 'p\0\0\0\x05\0']);
  await vi.waitFor(() => expect(impostor.sockets[0].destroyed).toBe(true), 9000);
});

test('a password is not sent to a database that refuses the TLS which its URL requires', async () => {
  using impostor = await startImpostor('N');
  using call = startHost(impostor.url.replace('disable', 'require'))();
  await expect(call.query('SELECT 1')).rejects.toThrow('does not offer TLS');
  expect(impostor.received.map(({ length }) => length)).toEqual([8]);
});

test.each([
  ['an unterminated error', [message('E', 'Mno end')]],
  ['an unknown login', [message('R', int32(99))]],
  ['endless logins', [Buffer.concat(Array(9).fill(message('R', int32(0))))]],
  ['an endless greeting', [Buffer.concat([Buffer.from('S'), int32(2e9), Buffer.alloc(100_000)])]],
  ['a length too short for itself', [READY, Buffer.from('D\0\0\0\0')]],
  ['a negative length', [READY, Buffer.concat([ONE_COLUMN, message('D', '\0\x01', int32(-4))])]],
  ['a row with no description', [READY, message('D', '\0\x01', int32(1), 'x')]],
  ['a negative count of columns', [READY, message('T', '\xff\xff')]],
  ['a web page', [Buffer.from('HTTP/1.1 400 Bad Request\r\n\r\n'.repeat(3000))]],
])('%s from the server fails only that call', async (_name, replies) => {
  using impostor = await startImpostor(...replies);
  using call = startHost(impostor.url)();
  await expect(call.query('SELECT 1')).rejects.toThrow(/answer is (not valid|over)/);
});

describe.runIf(postgresUrl)('on PostgreSQL', () => {
  test('values cross as JSON, parameters stay data, and a text holds one statement', async () => {
    using call = startHost(postgresUrl)();
    const sql = `SELECT $1::text AS text, $2::int[] AS list, 9007199254740993 AS big, 1.10 AS exact, null AS none,
      '2030-01-02 03:04:05.678901+00'::timestamptz AT TIME ZONE 'UTC' AS at, '\\x00ff'::bytea AS bytes, '{"a":[1]}'::jsonb AS json`;
    const row = { text: "'; --é", list: [1, 2], big: '9007199254740993', exact: '1.10', none: null };
    expect(await call.query(sql, [row.text, row.list])).toEqual({
      rows: [{ ...row, at: '2030-01-02T03:04:05.678901Z', bytes: 'AP8=', json: { a: [1] } }],
      rowCount: 1,
    });
    await expect(call.query('SELECT 1; SELECT 2')).rejects.toThrow('(SQLSTATE 42601)');
    expect(await Promise.all([call.one('SELECT 1'), call.one('SELECT 2')])).toEqual([1, 2]);
  });

  test('a transaction, a setting, a lock and a temporary table end with their call', async () => {
    const open = startHost(postgresUrl, { maxConnections: 1 });
    const first = open();
    const pid = await first.one('SELECT pg_backend_pid()');
    const work = `CREATE TABLE kept (id int PRIMARY KEY); INSERT INTO kept VALUES (1); CREATE TEMP TABLE scratch ();
      SET application_name = 'changed'; SELECT pg_advisory_lock(1); BEGIN; INSERT INTO kept VALUES (2)`;
    for (const sql of work.split(';')) await first.query(sql);
    first.end();
    await expect(first.query('COMMIT')).rejects.toMatchObject({ code: 'cancelled' });

    using next = open();
    const { rows } = await next.query(`SELECT pg_backend_pid() AS pid, (SELECT array_agg(id) FROM kept) AS ids,
      to_regclass('scratch') AS scratch, current_setting('application_name') AS name, pg_advisory_unlock(1) AS locked`);
    expect(rows).toEqual([{ pid, ids: [1], scratch: null, name: 'fusegate', locked: false }]);
    await expect(next.query('INSERT INTO kept VALUES (1)')).rejects.toThrow(/^duplicate key [^=]*\(SQLSTATE 23505\)$/);
  });

  test('rows and bytes are capped as they arrive, and the next call is served', async () => {
    const open = startHost(postgresUrl, { maxRows: 100, maxBytes: 10_000, maxConnections: 1 });
    const ask = async (sql) => {
      using call = open();
      return await call.query(sql);
    };
    for (const sql of [
      'SELECT generate_series(1, 101)',
      'SELECT generate_series(1, 1e15)',
      "SELECT repeat('x', 10001)",
      `SELECT null AS ${'a'.repeat(60)}, null AS ${'b'.repeat(60)} FROM generate_series(1, 100)`,
      'COPY (SELECT generate_series(1, 1e15)) TO STDOUT',
    ]) {
      await expect(ask(sql)).rejects.toMatchObject({ code: 'result_too_large' });
    }
    expect((await ask('SELECT generate_series(1, 100)')).rows).toHaveLength(100);
    expect((await ask("SELECT repeat('x', 9800) AS x")).rows[0].x).toHaveLength(9800);
  });

  test.each(['its timeout', 'the end of its call'])('a statement is stopped in the database by %s', async (cause) => {
    const sql = `SELECT pg_sleep(600), '${randomUUID()}'`;
    using watcher = startHost(postgresUrl)();
    const running = async () => (await watcher.query('SELECT FROM pg_stat_activity WHERE query = $1', [sql])).rowCount;
    using call = startHost(postgresUrl, { statementMs: cause === 'its timeout' ? 700 : 600_000 })();
    const sleeping = call.query(sql).catch(({ code }) => code);
    if (cause !== 'its timeout') await vi.waitUntil(running, 9000).then(call.end);
    expect(await sleeping).toBe(cause === 'its timeout' ? 'deadline_exceeded' : 'cancelled');
    await expect(call.query('SELECT 1')).rejects.toThrow('has ended');
    await vi.waitFor(async () => expect(await running()).toBe(0), 9000);
  });

  test("calls wait for a connection, and a tenant's connections are capped without touching its neighbour", async () => {
    const open = startHost(postgresUrl, { maxConnections: 1, maxConnectionsPerTenant: 1 });
    const [holder, leaver, waiter] = [open(), open(), open()];
    await holder.query('SELECT 1');
    const [left, waited] = [leaver.query('SELECT 1'), waiter.one('SELECT 2')];
    leaver.end();
    await expect(left).rejects.toMatchObject({ code: 'cancelled' });
    using sibling = open({ serverId: 'sibling' });
    await expect(sibling.query('SELECT 1')).rejects.toThrow('already has 1 database connections');
    using neighbour = open({ tenantId: 'globex', serverId: 'other' });
    expect(await neighbour.one('SELECT 3')).toBe(3);
    holder.end();
    expect(await waited).toBe(2);
    waiter.end();
  });

  test("TLS is used where it is offered, and verified, and Prisma's schema is the search path", async () => {
    const { ca, server } = makeCertificates();
    const url = new URL(`${postgresUrl}?schema=Shop`);
    const port = Number(url.port);
    using front = await listen(
      createServer((socket) =>
        socket.once('data', () => {
          socket.write('S');
          const secure = new TLSSocket(socket, { isServer: true, ...server }).on('error', () => {});
          secure.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(secure);
        }),
      ),
    );
    url.port = String(front.port);
    using untrusting = startHost(url.href)();
    await expect(untrusting.query('SELECT 1')).rejects.toThrow('FUSEGATE_EGRESS_CA_FILE');
    using call = startHost(url.href, { ca: [ca] })();
    expect(await call.one('SHOW search_path')).toBe('"Shop"');
  });
});
