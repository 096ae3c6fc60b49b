import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openDatabase } from '../database.ts';
import { createDatabase } from '../testing.ts';
import { openSnapshot } from './snapshot.ts';

test('a snapshot is of one moment, and has every earlier commit, while writes go on', async () => {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-snapshot-'));
  const serverUrl = process.env.TEST_DATABASE_URL;
  const source = serverUrl ? { url: await createDatabase(serverUrl) } : { dataDir: folder.path };
  const options = { distDir: join(import.meta.dirname, '../../../dist'), source, onError: console.error };
  const db = await openDatabase(options);
  const run = (sql) => db.unscoped.$executeRawUnsafe(sql);
  await run('CREATE TABLE a_counters AS SELECT id, 0 AS count FROM generate_series(1, 2500) id');
  await run('CREATE TABLE z_steps (step serial)');
  let [commits, isWriting] = [0, true];
  const writing = (async () => {
    for (; isWriting; commits++) {
      await run('WITH stepped AS (INSERT INTO z_steps DEFAULT VALUES) UPDATE a_counters SET count = count + 1');
    }
  })();
  await expect.poll(() => commits, { timeout: 60_000 }).toBeGreaterThan(5);

  const before = commits;
  const counts = [];
  await using snapshot = await openSnapshot(options);
  const { rowCounts } = await snapshot.read(async ({ table, values }) => {
    if (table !== 'a_counters') return;
    counts.push(...values.map(([, count]) => Number(count)));
    // So that the next page and the next table are read after more commits.
    const seen = commits;
    await expect.poll(() => commits, { timeout: 60_000 }).toBeGreaterThan(seen + 1);
  });
  isWriting = false;
  await writing;
  await db.close();

  expect(rowCounts.z_steps).toBeGreaterThanOrEqual(before);
  expect(counts).toEqual(Array(2500).fill(rowCounts.z_steps));
}, 180_000);
