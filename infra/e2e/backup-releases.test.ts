import { cpSync, globSync, mkdtempDisposableSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openDatabase } from '@fusegate/prisma';
import { afterAll, expect, test, vi } from 'vitest';
import { emptyPlace, KEPT_BACKUPS, startRestored } from './backups.ts';
import { REPOSITORY } from './cli.ts';
import { runFusegate } from './command.ts';
import { createVisitor } from './people.ts';
import { TEST_STORES } from './stack.ts';

vi.setConfig({ testTimeout: 240_000 });
const folder = mkdtempDisposableSync(join(tmpdir(), 'fusegate-backups-'));
afterAll(() => folder.remove());
const releases = globSync('*.backup', { cwd: KEPT_BACKUPS }).map((file) => file.replace('.backup', ''));

async function prepare(release) {
  const facts = JSON.parse(readFileSync(join(KEPT_BACKUPS, `${release}.json`), 'utf8'));
  const settings = { FUSEGATE_MASTER_KEY: facts.masterKey, FUSEGATE_ADMIN_TOKEN: 'o'.repeat(32) };
  const restore = ['restore', join(KEPT_BACKUPS, `${release}.backup`), '--keep-tokens'];
  return { ...facts, restore, env: await emptyPlace(folder.path, TEST_STORES, settings) };
}

/** This build, with one more migration. */
function laterRelease(name, sql) {
  const root = join(folder.path, name);
  for (const part of ['dist/server', 'dist/prisma'])
    cpSync(join(REPOSITORY, part), join(root, part), { recursive: true });
  symlinkSync(join(REPOSITORY, 'node_modules'), join(root, 'node_modules'));
  const file = join(root, 'dist/prisma/migrations.json');
  writeFileSync(file, JSON.stringify([...JSON.parse(readFileSync(file, 'utf8')), { name: `9999_${name}`, sql }]));
  return root;
}

async function select(env, root, sql) {
  const source = env.DATABASE_URL ? { url: env.DATABASE_URL } : { dataDir: env.FUSEGATE_DATA_DIR };
  const db = await openDatabase({ distDir: join(root, 'dist'), source, onError: console.error });
  return db.unscoped.$queryRawUnsafe(sql).finally(() => db.close());
}

test.each(releases)('the backup of release %s restores, and serves', async (release) => {
  const { env, restore, calls, person, tenantId, events } = await prepare(release);
  // A restore that fails at its very end leaves nothing in the way of the next.
  const broken = laterRelease(`broken-${release}`, 'SELECT 1 / 0');
  expect(await runFusegate(restore, env, broken)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('kept nothing'),
  });
  expect(await runFusegate(restore, env)).toMatchObject({ code: 0, stderr: '' });

  await using node = await startRestored(env);
  for (const { server, tool, answer } of calls) expect((await node.call(server, tool)).text).toContain(answer);
  const visitor = createVisitor(node);
  await visitor.signIn(person.email, person.password);
  expect((await visitor.api('GET', '/me')).body.email).toBe(person.email);
  expect(await node.audit(tenantId)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`at seq ${events + 1}:`),
  });
});

test('a later release migrates what it restores and backs up its new table exactly, and this one refuses its backup', async () => {
  const later = laterRelease(
    'later',
    `CREATE TABLE "Odd ""one""" (
       id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, parent bigint REFERENCES "Odd ""one""", name text,
       twice bigint GENERATED ALWAYS AS (id * 2) STORED, json jsonb, bytes bytea, list text[], ratio float8, at timestamptz);
     INSERT INTO "Odd ""one""" (parent, name, json, bytes, list, ratio, at)
       SELECT n % 4500 + 1, (SELECT min(name) FROM tenants) || E'\\n\\\\N\\t' || repeat('☃', CASE WHEN n % 1000 = 0 THEN 400000 ELSE 1 END),
         CASE WHEN n % 2 = 0 THEN 'null'::jsonb END, '\\x00ff', ARRAY['a,"b"', NULL, 'NULL', ''], 1 / n::float8, clock_timestamp()
       FROM generate_series(1, 4500) n`,
  );
  const digest = `SELECT md5(string_agg(odd::text, '' ORDER BY id)), count(name)::int,
    nextval(pg_get_serial_sequence('"Odd ""one"""', 'id'))::int FROM "Odd ""one""" odd`;
  const [first, second] = [await prepare('0.1.0'), await prepare('0.1.0')];
  const file = join(folder.path, 'later.backup');
  expect(await runFusegate(first.restore, first.env, later)).toMatchObject({ code: 0 });
  expect(await runFusegate(['backup', file], first.env, later)).toMatchObject({ code: 0 });

  const again = ['restore', file, '--keep-tokens'];
  expect((await runFusegate(again, second.env)).stderr).toContain(
    'a newer Fusegate than this one, with migration 9999_later',
  );
  expect(await runFusegate(again, second.env, later)).toMatchObject({ code: 0 });
  const original = await select(first.env, later, digest);
  expect(original).toMatchObject([{ count: 4500, nextval: 4501 }]);
  expect(await select(second.env, later, digest)).toEqual(original);
});
