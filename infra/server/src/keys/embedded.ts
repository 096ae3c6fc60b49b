// In embedded mode `fusegate keys rotate` leaves a request in the data directory, and whoever has the database open
// carries it out. The request stays until then, so the next start finishes what a crash cut short.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Database } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { Config } from '../config.ts';
import { KEY_FILE, makeKeyFile, NEXT_KEY_FILE, promoteNextKey, writeDurably } from './files.ts';
import type { NodeKeys } from './node-keys.ts';
import { rotate, type Rotation } from './rotate.ts';
import { writeStatus } from './status-file.ts';

/** A file for each kind, so that finishing a planned rotation cannot remove word of a leak. */
function requestOf(dataDir: string, isLeaked: boolean): string {
  return join(dataDir, isLeaked ? 'rotation.leaked' : 'rotation.planned');
}

export function requestRotation(dataDir: string, { isLeaked }: { isLeaked: boolean }): Promise<void> {
  return writeDurably(requestOf(dataDir, isLeaked), '');
}

export function isRotationRequested(dataDir: string): boolean {
  return existsSync(requestOf(dataDir, true)) || existsSync(requestOf(dataDir, false));
}

/** The only node is this process. */
export function rotationAlone(db: Database, keys: NodeKeys): Rotation {
  return { db, given: keys.given, waitForNodes: () => keys.sync() };
}

/** What went wrong is left in the status file, for the command that asked. */
export async function carryOutRequest(db: Database, keys: NodeKeys, { dataDir, masterKey }: Config): Promise<void> {
  const isLeaked = existsSync(requestOf(dataDir, true));
  const usesFiles = !masterKey && existsSync(join(dataDir, KEY_FILE));
  const isResumed = usesFiles && existsSync(join(dataDir, NEXT_KEY_FILE));
  let problem: string | undefined;
  try {
    if (usesFiles && !isResumed) await makeKeyFile(join(dataDir, NEXT_KEY_FILE));
    await keys.reload();
    const { currentId, former } = await keys.sync();
    if (keys.given[0]?.id === currentId && former.length === 0) {
      throw new Fault(
        'bad_setting',
        'Fusegate has no new master key. Start it with the new one in FUSEGATE_MASTER_KEY and the old one in FUSEGATE_PREVIOUS_MASTER_KEY.',
      );
    }
    await rotate(rotationAlone(db, keys), { isLeaked });
    if (usesFiles) await promoteNextKey(dataDir);
    // That key may have leaked with the directory, so the request stays for one more rotation.
    if (isLeaked && isResumed) return;
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    problem = error.message;
  }
  await writeStatus(db, dataDir, problem);
  for (const kind of new Set([false, isLeaked])) await rm(requestOf(dataDir, kind), { force: true });
}
