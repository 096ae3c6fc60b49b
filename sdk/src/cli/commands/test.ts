import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import type { Command } from 'commander';
import { build } from 'esbuild';
import { nodeBuildOptions } from '../../bundler/for-node.ts';
import { explainFailure } from '../../bundler/messages.ts';
import { Fault } from '../../contracts/fault.ts';
import type { Shell } from '../shell.ts';

export function define(command: Command, shell: Shell): void {
  command
    .argument('[files...]', 'the tests to run (default: every *.test.ts in src/ and tests/)')
    .action((files: string[]) => test(shell, files.length > 0 ? files : findTests(shell.cwd)));
}

function findTests(root: string): string[] {
  return ['src', 'test', 'tests']
    .filter((folder) => existsSync(join(root, folder)))
    .flatMap((folder) =>
      readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' }).map((file) => join(folder, file)),
    )
    .filter((file) => /\.test\.m?[jt]s$/.test(file))
    .sort();
}

/** Node.js 20 has a test runner but cannot run TypeScript, so the files are compiled for it. */
async function test({ cwd: root, env }: Shell, files: string[]): Promise<void> {
  if (files.length === 0) throw new Fault('not_found', `There is no *.test.ts in src/ or tests/ of ${root}.`);
  const folder = mkdtempSync(join(tmpdir(), 'mcpfusion-test-'));
  try {
    const compiled = files.map((file, index) => ({
      root,
      entry: resolve(root, file),
      outfile: join(folder, `${index}-${basename(file)}.mjs`),
    }));
    await Promise.all(compiled.map((paths) => build(nodeBuildOptions(paths)))).catch(explainFailure(root));
    const args = ['--enable-source-maps', '--test', '--test-reporter=spec', ...compiled.map(({ outfile }) => outfile)];
    process.exitCode = spawnSync(process.execPath, args, { cwd: root, env, stdio: 'inherit' }).status ?? 1;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
