import { mkdir, mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openEmbedded } from './embedded/open.ts';
import { migrate, readMigrations } from './migrate.ts';
import { openPostgres } from './postgres.ts';
import { createDatabase } from './testing.ts';

const distDir = join(import.meta.dirname, '../../dist');
const migrations = await readMigrations(distDir);
const level = migrations.length;

test('a release runs on a schema that has only gained, and refuses one that shuts it out', async () => {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-levels-'));
  const serverUrl = process.env.TEST_DATABASE_URL;
  const onError = console.error;
  const store = serverUrl
    ? await openPostgres(await createDatabase(serverUrl), onError)
    : await openEmbedded({ distDir, dataDir: join(folder.path, 'data'), onError });
  await using opened = new AsyncDisposableStack();
  opened.defer(() => store.close());
  await mkdir(join(folder.path, 'prisma'));

  async function runRelease(later) {
    await writeFile(join(folder.path, 'prisma/migrations.json'), JSON.stringify([...migrations, ...later]));
    await migrate(store.pool, folder.path);
    await store.pool.query(`INSERT INTO tenants (id, name) VALUES (gen_random_uuid(), 'acme')`);
    return (await store.pool.query('SELECT FROM tenants')).rowCount;
  }
  const adds = { name: 'adds', sql: `ALTER TABLE tenants ADD region text NOT NULL DEFAULT 'eu'` };
  const shutsOut = {
    name: 'shuts_out',
    sql: `CREATE OR REPLACE FUNCTION oldest_schema_level() RETURNS integer LANGUAGE sql RETURN ${level + 1}`,
  };

  expect(await runRelease([adds])).toBe(1);
  expect(await runRelease([])).toBe(2);
  expect(await runRelease([adds, shutsOut])).toBe(3);
  await expect(runRelease([])).rejects.toThrow(
    `too old for the database: it knows schema level ${level}, and the database, at level ${level + 2}, needs ${level + 1} or later`,
  );
  expect(await runRelease([adds])).toBe(4);
});
