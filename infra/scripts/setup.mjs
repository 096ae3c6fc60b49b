// Installs the dependencies when the lockfile has changed, then builds. This file must run on Node 20.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findNode, stop } from './node-runtime.mjs';

const root = join(import.meta.dirname, '../..');
const lockfile = readFileSync(join(root, 'package-lock.json'), 'utf8');
const installed = join(root, 'node_modules/.fusegate-lock.json');

// Output goes to standard error, since `npm pack` prints the tarball's name on standard output.
function run(command, args) {
  if (spawnSync(command, args, { cwd: root, stdio: ['ignore', 2, 2] }).status !== 0) {
    stop(`"${[command, ...args].join(' ')}" failed.`);
  }
}

const node = findNode();
if (!existsSync(installed) || readFileSync(installed, 'utf8') !== lockfile) {
  console.error('Installing dependencies.');
  run('npm', ['ci', '--ignore-scripts', '--include=dev', '--no-dry-run', '--no-global', '--loglevel=error']);
  writeFileSync(installed, lockfile);
}
run(node, ['infra/scripts/build.mjs']);
