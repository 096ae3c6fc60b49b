import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, open, rm, stat, type FileHandle } from 'node:fs/promises';
import { dirname } from 'node:path';
import { keyIdOf } from '@fusegate/platform/keys';
import { openSnapshot, type Snapshot } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import manifest from '../../../../package.json' with { type: 'json' };
import { databaseOf, type Config } from '../config.ts';
import { readGivenKeys } from '../keys/given.ts';
import { requireKey, writeFrames } from './file.ts';
import type { End, Frame } from './frames.ts';
import { openRedis, readQuotas, readUnsealed } from './in-redis.ts';

interface BackupOptions {
  distDir: string;
  path: string;
  signal: AbortSignal;
}

/** The file appears whole or not at all, and never in another's place. */
async function writeNewFile<Result>(path: string, write: (file: FileHandle) => Promise<Result>): Promise<Result> {
  if (existsSync(path)) throw new Fault('conflict', `${path} exists. Name a new file.`);
  if (!existsSync(dirname(path))) throw new Fault('not_found', `There is no folder ${dirname(path)}.`);
  const draft = `${path}.${randomUUID().slice(0, 8)}.partial`;
  await using file = await open(draft, 'wx', 0o600);
  let result: Result;
  try {
    result = await write(file);
    await file.sync();
    // Unlike a rename, this fails when the name has been taken meanwhile.
    await link(draft, path);
  } finally {
    await rm(draft);
  }
  await using folder = await open(dirname(path));
  await folder.sync();
  return result;
}

/** `keyIds` are of the master keys that something is encrypted under, the current one first. */
async function readInstallation(snapshot: Snapshot): Promise<{ id: string; keyIds: [string, ...string[]] }> {
  const [row] = await snapshot.select<{ id: string; key_check: string; former: string[] }>(`
    SELECT id, key_check, ARRAY(SELECT id FROM former_master_keys WHERE reencrypted_at IS NULL) AS former FROM installation`);
  if (!row) throw new Fault('bad_setting', 'Fusegate has never run on this database, so there is nothing to back up.');
  return { id: row.id, keyIds: [keyIdOf(row.key_check), ...row.former] };
}

async function writeBackup(config: Config, file: FileHandle, { distDir, signal }: BackupOptions): Promise<End> {
  const { stores } = config;
  const time = new Date().toISOString();
  await using snapshot = await openSnapshot({ distDir, source: databaseOf(config), onError: console.error });
  const { id, keyIds } = await readInstallation(snapshot);
  // Read only now, since a rotation may have made a key file while the database was being copied.
  const frames = await writeFrames(file, requireKey(keyIds[0], await readGivenKeys(config)));
  function write(frame: Frame): Promise<void> {
    signal.throwIfAborted();
    return frames.write(frame);
  }

  if (stores) {
    using redis = await openRedis(stores.redisUrl, id);
    for await (const frame of readUnsealed(redis)) await write(frame);
    for await (const frame of readQuotas(redis)) await write(frame);
  }
  const contents = await snapshot.read((rows) => write({ type: 'rows', ...rows }));
  // A rotation may have begun or ended just before the snapshot.
  const masterKeyIds = [...new Set([...keyIds, ...(await readInstallation(snapshot)).keyIds])];
  const end: End = { type: 'end', time, release: manifest.version, masterKeyIds, ...contents };
  await frames.end(end);
  return end;
}

/** Resolves with what to tell the operator. */
export async function backUp(config: Config, options: BackupOptions): Promise<string> {
  const { path } = options;
  const { time, masterKeyIds } = await writeNewFile(path, (file) => writeBackup(config, file, options));
  const given = await readGivenKeys(config);
  const megabytes = ((await stat(path)).size / 1e6).toFixed(2);
  const places = masterKeyIds.map(
    (id) => `  key ${id}: ${given.find((key) => key.id === id)?.source ?? 'not on this machine'}`,
  );
  return `Wrote ${path} (${megabytes} MB), with everything up to ${time}.

THE MASTER KEY IS NOT IN THE BACKUP, AND NOTHING CAN BE RESTORED WITHOUT IT.
Keep a copy off this machine, apart from the backup:
${places.join('\n')}`;
}
