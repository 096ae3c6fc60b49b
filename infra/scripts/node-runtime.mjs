// Finds a Node that isolated-vm has a prebuilt addon for. This file itself must run on Node 20.
import { spawn, spawnSync } from 'node:child_process';
import crypto from 'node:crypto';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { constants, homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

const SUPPORTED_MAJORS = ['24', '26'];
const CONDA_VERSION = '26.10';
const INSTALLERS = ['micromamba', 'mamba', 'conda'];

// Early releases of these lines lack the ids that we order rows by.
export const isSupportedNode =
  SUPPORTED_MAJORS.includes(process.versions.node.split('.')[0]) && 'randomUUIDv7' in crypto;

export function stop(message) {
  console.error(`fusegate: ${message}`);
  process.exit(1);
}

/** The path of a supported Node: this one, or conda-forge's, installed once into the user's cache. */
export function findNode() {
  if (isSupportedNode) return process.execPath;
  const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'fusegate', `node-${CONDA_VERSION}`);
  const marker = join(prefix, '.complete');
  if (!existsSync(marker)) {
    const installer = INSTALLERS.find((name) => spawnSync(name, ['--version']).status === 0);
    if (!installer)
      stop(`needs a current Node ${SUPPORTED_MAJORS.join(' or ')}, and this is Node ${process.versions.node}.`);
    console.error(
      `Node ${process.versions.node} cannot run the sandbox. Installing Node ${CONDA_VERSION} in ${prefix}.`,
    );
    rmSync(prefix, { recursive: true, force: true });
    const args = ['create', '-qy', '-p', prefix, '--override-channels', '-c', 'conda-forge', `nodejs=${CONDA_VERSION}`];
    const { status } = spawnSync(installer, args, { stdio: ['ignore', 'ignore', 'inherit'] });
    if (status !== 0) stop(`${installer} could not install Node ${CONDA_VERSION}. Install Node 26 yourself.`);
    writeFileSync(marker, '');
  }
  return join(prefix, 'bin', 'node');
}

/** Becomes `command`, with a supported Node first on the PATH. A tethered child can tell when this process dies. */
export function runWithNode(command, args, { tethered = false } = {}) {
  const node = findNode();
  const env = { ...process.env, PATH: `${dirname(node)}${delimiter}${process.env.PATH}` };
  const stdio = ['inherit', 'inherit', 'inherit', ...(tethered ? ['ipc'] : [])];
  const child = spawn(command === 'node' ? node : command, args, { env, stdio });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
  child.on('error', (error) => stop(error.message));
  child.on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
}
