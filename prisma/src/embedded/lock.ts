import { accessSync, constants, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { Fault } from '@fusegate/sdk/contracts';

const SQLITE_BUSY = 5;
/** A process that was just killed keeps its locks until the kernel has torn it down. */
const LOCK_WAIT_MS = 1000;

/**
 * Creates the directory and holds it until the returned function is called. Node has no `flock`, so SQLite takes the
 * kernel's file lock for us: unlike a pid file it ends with its process, and holds between containers.
 */
export function lockDataDir(dataDir: string): () => void {
  let lock: DatabaseSync | undefined;
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    accessSync(dataDir, constants.W_OK);
    lock = new DatabaseSync(join(dataDir, 'lock'), { timeout: LOCK_WAIT_MS });
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return lock.close.bind(lock);
  } catch (cause) {
    lock?.close();
    // Both modules throw only errors.
    const { errcode, message } = cause as Error & { errcode?: number };
    const problem = errcode === SQLITE_BUSY ? 'is in use by another Fusegate' : `cannot be written (${message})`;
    throw new Fault('bad_setting', `The data directory ${dataDir} ${problem}.`, { cause });
  }
}
