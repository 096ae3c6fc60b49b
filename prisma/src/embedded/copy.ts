// A long read would stall every call, since PGlite has one connection. So a backup reads a copy of the cluster, made
// as PostgreSQL's own base backups are: the data files first, however torn, and then the write-ahead log since the
// last checkpoint, which mends them when the copy is opened. A checkpoint would drop some of that log, so a running
// node puts its checkpoints off while the copier holds a file lock. Only who can write the directory can ask that.
import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, open, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { Fault } from '@fusegate/sdk/contracts';
import { isBusy, lockFile } from './lock.ts';

const COPYING_LOCK = 'copying.lock';
const CONTROL_FILE = 'global/pg_control';
const WAL = 'pg_wal';
const TRIES = 3;
const CHUNK_BYTES = 2 ** 20;

export function isBeingCopied(dataDir: string): boolean {
  try {
    lockFile(join(dataDir, COPYING_LOCK), 0)();
    return false;
  } catch (error) {
    // Whatever else is wrong must not stop checkpoints. A copier notices one, and starts again.
    return isBusy(error);
  }
}

/** The log tells of a file that was removed meanwhile. */
function unlessGone(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}

/** Node's `copyFile` spins until it has as many bytes as the file had at first, and a vacuum shortens files. */
async function copyLiveFile(from: string, to: string): Promise<void> {
  await using source = await open(from).catch(unlessGone);
  if (!source) return;
  await pipeline(source.createReadStream({ highWaterMark: CHUNK_BYTES }), createWriteStream(to, { mode: 0o600 }));
}

async function copyFolder(from: string, to: string): Promise<void> {
  await mkdir(to, { mode: 0o700 });
  for (const entry of await readdir(from, { withFileTypes: true })) {
    if (entry.name === WAL) continue;
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (entry.isDirectory()) await copyFolder(source, target);
    else await copyLiveFile(source, target);
  }
}

async function copyCluster(from: string, to: string): Promise<void> {
  for (let tries = 0; tries < TRIES; tries++) {
    await rm(to, { recursive: true, force: true });
    const control = await readFile(join(from, CONTROL_FILE));
    await copyFolder(from, to);
    await copyFolder(join(from, WAL), join(to, WAL));
    // Every checkpoint writes this file before it drops any log, that of a node which starts or stops too.
    if (control.equals(await readFile(join(from, CONTROL_FILE)))) return;
  }
  throw new Fault('unavailable', 'The database was checkpointed each time it was being copied. Try again.');
}

function lockForBackup(dataDir: string): () => void {
  try {
    return lockFile(join(dataDir, 'backup.lock'));
  } catch (cause) {
    const problem = isBusy(cause) ? 'Another backup of it is running' : 'Run this as the user that owns it';
    throw new Fault('conflict', `Cannot lock ${dataDir}. ${problem}.`, { cause });
  }
}

/** Gives a data directory that holds all that was committed before this call. Disposing of it removes it. */
export async function copyDataDir(dataDir: string): Promise<AsyncDisposable & { path: string }> {
  const cluster = join(dataDir, 'database');
  if (!existsSync(cluster)) {
    throw new Fault(
      'bad_setting',
      `There is no database in ${dataDir}. Run this with the settings of "fusegate start".`,
    );
  }
  const path = join(dataDir, 'backup-copy');
  await using made = new AsyncDisposableStack();
  made.defer(lockForBackup(dataDir));
  made.defer(() => rm(path, { recursive: true, force: true }));
  await mkdir(path, { recursive: true, mode: 0o700 });
  const unlock = lockFile(join(dataDir, COPYING_LOCK));
  await copyCluster(cluster, join(path, 'database')).finally(unlock);
  return Object.assign(made.move(), { path });
}
