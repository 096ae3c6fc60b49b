import { spawnSync } from 'node:child_process';
import { mkdtempDisposable, readFile, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const root = join(import.meta.dirname, '../../..');

test('types carry the context and the input, so removing .use(withUser) breaks the build', async () => {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-types-'));
  const source = await readFile(join(import.meta.dirname, 'fixtures/typed.ts'), 'utf8');
  await writeFile(join(folder.path, 'whole.mts'), source);
  await writeFile(join(folder.path, 'removed.mts'), source.replace('.use(withUser)', ''));
  await writeFile(
    join(folder.path, 'tsconfig.json'),
    JSON.stringify({ extends: join(root, 'tsconfig.json'), include: ['*.mts'] }),
  );
  await symlink(join(root, 'node_modules'), join(folder.path, 'node_modules'));

  const { stdout } = spawnSync(process.execPath, [join(root, 'node_modules/typescript/bin/tsc')], {
    cwd: folder.path,
    encoding: 'utf8',
  });
  expect(stdout.trim().split('\n')).toEqual([
    expect.stringMatching(/^removed\.mts.*'ctx\.user' is possibly 'undefined'/),
  ]);
});
