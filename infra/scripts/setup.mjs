// Installs the dependencies when the lockfile has changed, then builds. This file must run on Node 20.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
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

/** As `prepare` of an install in this very folder, which is also how npm builds from a git URL. */
function hasNpmJustInstalled({
  npm_command: command,
  npm_config_local_prefix: folder = '',
  npm_config_global: global,
}) {
  const hasCompilers = existsSync(join(root, 'node_modules/typescript'));
  return ['install', 'ci'].includes(command) && !global && resolve(folder) === root && hasCompilers;
}

/** There npm replaces the installation with a link to its temporary clone, and then deletes the clone. */
function isGlobalInstallFromGit(env) {
  return env._PACOTE_NO_PREPARE_ && env.npm_config_global && !env.npm_config_install_links;
}

if (isGlobalInstallFromGit(process.env)) {
  stop('npm cannot install a git URL globally. Run: npm install --global --ignore-scripts "./$(npm pack -s URL)"');
}
const node = findNode();
if (hasNpmJustInstalled(process.env)) writeFileSync(installed, lockfile);
if (!existsSync(installed) || readFileSync(installed, 'utf8') !== lockfile) {
  console.error('Installing dependencies.');
  run('npm', ['ci', '--ignore-scripts', '--include=dev', '--no-dry-run', '--no-global', '--loglevel=error']);
  writeFileSync(installed, lockfile);
}
run(node, ['infra/scripts/build.mjs']);
