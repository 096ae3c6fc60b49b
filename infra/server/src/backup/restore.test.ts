import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openExisting } from '../admin.ts';
import { readConfig } from '../config.ts';
import { readGivenKeys } from '../keys/given.ts';
import { rotate } from '../keys/rotate.ts';
import { emptyPlace, KEPT_BACKUPS, startRestored } from '../../../e2e/backups.ts';
import { REPOSITORY } from '../../../e2e/cli.ts';
import { runFusegate } from '../../../e2e/command.ts';
import { TEST_STORES } from '../../../e2e/stack.ts';

const newKey = () => randomBytes(32).toString('base64');
const keys = (FUSEGATE_MASTER_KEY, FUSEGATE_PREVIOUS_MASTER_KEY = '') => ({
  FUSEGATE_MASTER_KEY,
  FUSEGATE_PREVIOUS_MASTER_KEY,
});

/** The new key is current, and every value is still under the old one. */
async function beginRotation(env) {
  const config = readConfig(env);
  await using db = await openExisting(config, join(REPOSITORY, 'dist'));
  const rotation = { db, given: await readGivenKeys(config), waitForNodes: () => Promise.reject(new Error('cut')) };
  await expect(rotate(rotation, { isLeaked: false })).rejects.toThrow('cut');
}

test('a backup from before a rotation, or from its middle, is restored under the newest key alone', async () => {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'fusegate-backup-keys-'));
  const { masterKey: first, calls, tenantId } = JSON.parse(readFileSync(join(KEPT_BACKUPS, '0.1.0.json'), 'utf8'));
  const [second, third] = [newKey(), newKey()];
  const place = () => emptyPlace(folder.path, TEST_STORES, { FUSEGATE_ADMIN_TOKEN: 'o'.repeat(32) });
  const restore = (file, env) => runFusegate(['restore', file, '--keep-tokens'], env);

  // The first key may have been replaced because it leaked.
  const before = await place();
  const restored = await restore(join(KEPT_BACKUPS, '0.1.0.backup'), { ...before, ...keys(second, first) });
  expect(restored.stdout).toMatch(/\(FUSEGATE_MASTER_KEY\) is in use.\nFormer key \w+: It is retired/);

  const file = join(folder.path, 'middle.backup');
  await beginRotation({ ...before, ...keys(third, second) });
  const backup = await runFusegate(['backup', file], { ...before, ...keys(third, second) });
  expect(backup.stdout).toMatch(/: FUSEGATE_MASTER_KEY\n.*: FUSEGATE_PREVIOUS_MASTER_KEY/);

  const after = await place();
  expect((await restore(file, { ...after, ...keys(third) })).stderr).toContain('Wrong master key');
  // As embedded mode has them in mid-rotation.
  const keyFile = join(after.FUSEGATE_DATA_DIR, 'master.key');
  mkdirSync(after.FUSEGATE_DATA_DIR);
  writeFileSync(keyFile, second);
  writeFileSync(`${keyFile}.next`, third);
  expect(await restore(file, { ...after, ...(TEST_STORES && keys(third, second)) })).toMatchObject({ code: 0 });
  expect(readFileSync(keyFile, 'utf8')).toBe(TEST_STORES ? second : third);

  await using node = await startRestored({ ...after, ...keys(third) });
  for (const { server, tool, answer } of calls) expect((await node.call(server, tool)).text).toContain(answer);
  const { code, stdout } = await node.audit(tenantId);
  expect([code, stdout.match(/Break|NOT checked/g)]).toEqual([0, ['Break', 'Break']]);
}, 240_000);
