import { spawn } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdtempDisposableSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { isDatabaseDown, openDatabase } from '../index.ts';

const distDir = join(import.meta.dirname, '../../../dist');
const patiently = { timeout: 40_000, interval: 5 };

describe.skipIf(process.env.TEST_DATABASE_URL)('embedded mode', () => {
  // One directory throughout, since making a cluster takes seconds.
  const temp = mkdtempDisposableSync(join(tmpdir(), 'fusegate-test-'));
  const dataDir = join(temp.path, 'data');
  afterAll(() => temp.remove());

  async function open(dir = dataDir, onError = console.error) {
    const db = await openDatabase({ distDir, source: { dataDir: dir }, onError });
    onTestFinished(() => db.close());
    return db;
  }

  function startWriter(tenantId) {
    const script = join(import.meta.dirname, '../fixtures/append-forever.ts');
    const child = spawn(process.execPath, [script, dataDir, tenantId], { stdio: ['ignore', 'pipe', 'inherit'] });
    const closed = once(child, 'close');
    let output = '';
    child.stdout.on('data', (chunk) => (output += chunk));
    async function kill() {
      child.kill('SIGKILL');
      await closed;
    }
    onTestFinished(kill);
    return { kill, acknowledged: () => output.split('\n').length - 1 };
  }

  test('a first start that is killed half-way is made good by the next', async () => {
    const writer = startWriter(randomUUID());
    await expect.poll(() => existsSync(join(dataDir, 'database.new/PG_VERSION')), patiently).toBe(true);
    await writer.kill();
    expect(await (await open()).unscoped.tenant.count()).toBe(0);
    expect(statSync(dataDir).mode & 0o777).toBe(0o700);
  });

  test('a second process is refused, and after kill -9 every acknowledged row is there at once', async () => {
    const tenantId = randomUUID();
    const writer = startWriter(tenantId);
    await expect.poll(writer.acknowledged, patiently).toBeGreaterThan(100);
    await expect(open()).rejects.toMatchObject({
      code: 'bad_setting',
      message: `The data directory ${dataDir} is in use by another Fusegate.`,
    });
    await writer.kill();
    const db = await open();
    expect(await db.asTenant(tenantId, (tx) => tx.auditOutbox.count())).toBeGreaterThanOrEqual(writer.acknowledged());
  });

  test('a directory that cannot be written is named in one line', async () => {
    writeFileSync(join(temp.path, 'file'), '');
    await expect(open(join(temp.path, 'file/data'))).rejects.toMatchObject({
      code: 'bad_setting',
      message: expect.stringMatching(/^The data directory \S+file\/data cannot be written .*$/),
    });
  });

  test('drained outbox rows are vacuumed away, and the log is checkpointed', async () => {
    const db = await open();
    const tenantId = randomUUID();
    const events = randomBytes(750_000).toString('base64');
    for (let row = 0; row < 40; row++) await db.appendOutbox(tenantId, events);
    await db.unscoped.auditOutbox.deleteMany();
    const isSmall = async () => {
      await db.appendOutbox(tenantId, events);
      await db.unscoped.auditOutbox.deleteMany();
      const [sizes] = await db.unscoped.$queryRaw`
        SELECT pg_total_relation_size('audit_outbox')::int AS outbox, (pg_current_wal_lsn() - redo_lsn)::int AS wal
        FROM pg_control_checkpoint()`;
      return sizes.outbox < 20e6 && sizes.wal < 20e6;
    };
    await expect.poll(isSmall, { timeout: 20_000, interval: 200 }).toBe(true);
  });

  test('an engine that gives up is reported and replaced, with nothing lost', async () => {
    const errors = [];
    const db = await open(dataDir, (error) => errors.push(error.message));
    const tenantId = randomUUID();
    await db.appendOutbox(tenantId, 'before');
    await db.unscoped.$executeRaw`SET exit_on_error = on`;
    const fatal = db.unscoped.$executeRaw`SELECT 1 / 0`;
    await expect(fatal).rejects.toSatisfy(isDatabaseDown);
    await expect.poll(() => db.asTenant(tenantId, (tx) => tx.auditOutbox.count()), patiently).toBe(1);
    expect(errors).toContainEqual(expect.stringContaining('PGlite stopped'));
  });
});
