import { accessSync, constants, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { Fault } from '@fusegate/sdk/contracts';

const SQLITE_BUSY = 5;
/** A process that was just killed keeps its locks until the kernel has torn it down. */
const LOCK_WAIT_MS = 1000;

/**
 * Holds the file until the returned function is called. Node has no `flock`, so SQLite takes the kernel's file lock
 * for us: unlike a pid file it ends with its process, and holds between containers.
 */
export function lockFile(path: string, waitMs = LOCK_WAIT_MS): () => void {
  const lock = new DatabaseSync(path, { timeout: waitMs });
  try {
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
  } catch (error) {
    lock.close();
    throw error;
  }
  return lock.close.bind(lock);
}

/** Whether `lockFile` failed because another holds the file. */
export function isBusy(error: unknown): boolean {
  return Reflect.get(Object(error), 'errcode') === SQLITE_BUSY;
}

/** Whether `lockDataDir` failed because another holds the directory. */
export function isInUse(error: unknown): error is Fault {
  return error instanceof Fault && isBusy(error.cause);
}

/** Creates the directory and holds it until the returned function is called. */
export function lockDataDir(dataDir: string): () => void {
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    accessSync(dataDir, constants.W_OK);
    return lockFile(join(dataDir, 'lock'));
  } catch (cause) {
    // Both modules throw only errors.
    const problem = isBusy(cause) ? 'is in use by another Fusegate' : `cannot be written (${(cause as Error).message})`;
    throw new Fault('bad_setting', `The data directory ${dataDir} ${problem}.`, { cause });
  }
}
