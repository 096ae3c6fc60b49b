// On files that stand in for a cluster, so that what a running node does can be made to land in mid-copy.
import { existsSync, mkdirSync, mkdtempDisposableSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { statSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { copyDataDir, isBeingCopied } from './copy.ts';

const TABLE_BYTES = 2 ** 26;

function makeCluster() {
  const temp = mkdtempDisposableSync(join(tmpdir(), 'fusegate-copy-'));
  onTestFinished(() => temp.remove());
  const dataDir = temp.path;
  const at = (name) => join(dataDir, 'database', name);
  const copied = (name) => join(dataDir, 'backup-copy/database', name);
  for (const folder of ['base', 'global', 'pg_wal']) mkdirSync(at(folder), { recursive: true });
  writeFileSync(at('base/table'), Buffer.alloc(TABLE_BYTES, 1));
  let checkpoints = 0;
  function checkpoint() {
    writeFileSync(at('base/small'), String(++checkpoints));
    writeFileSync(at('global/pg_control'), String(checkpoints));
    rmSync(at(`pg_wal/${checkpoints - 1}`), { force: true });
    writeFileSync(at(`pg_wal/${checkpoints}`), '');
  }
  checkpoint();
  async function untilCopyingTable() {
    while (!statSync(copied('base/table'), { throwIfNoEntry: false })?.size) await nextTurn();
  }
  return { dataDir, at, copied, checkpoint, untilCopyingTable };
}

test('a table that a vacuum shortens in mid-copy does not hang the copy', async () => {
  const { dataDir, at, untilCopyingTable } = makeCluster();
  const copying = copyDataDir(dataDir);
  await untilCopyingTable();
  truncateSync(at('base/table'));
  await using copy = await copying;
  expect(readdirSync(join(copy.path, 'database/pg_wal'))).toEqual(['1']);
});

test('a checkpoint in mid-copy makes it begin again, and checkpoints are put off meanwhile', async () => {
  const { dataDir, copied, checkpoint, untilCopyingTable } = makeCluster();
  const copying = copyDataDir(dataDir);
  await untilCopyingTable();
  expect(isBeingCopied(dataDir)).toBe(true);
  checkpoint();
  await using copy = await copying;
  expect(['base/small', 'global/pg_control'].map((name) => readFileSync(copied(name), 'utf8'))).toEqual(['2', '2']);
  expect(readdirSync(join(copy.path, 'database/pg_wal'))).toEqual(['2']);
  expect(isBeingCopied(dataDir)).toBe(false);
});

test('it gives up, leaving nothing, when checkpoints do not stop', async () => {
  const { dataDir, copied, checkpoint } = makeCluster();
  const timer = setInterval(checkpoint);
  await expect(copyDataDir(dataDir).finally(() => clearInterval(timer))).rejects.toThrow('checkpointed each time');
  expect(existsSync(copied('..'))).toBe(false);
});
