// The files in which embedded mode keeps its master keys: `master.key`, `master.key.next` while a rotation runs, and
// `master.key.<id>` for each that was replaced, which older backups need.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { open, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { deriveKeys } from '@fusegate/platform/keys';
import { Fault } from '@fusegate/sdk/contracts';
import { masterKeySchema } from '../config.ts';

export const KEY_FILE = 'master.key';
export const NEXT_KEY_FILE = 'master.key.next';
const FORMER_KEY_FILE = /^master\.key\.[0-9a-f]{16}$/;

async function renameDurably(from: string, to: string): Promise<void> {
  await rename(from, to);
  await using folder = await open(dirname(to));
  await folder.sync();
}

/** Whole or not at all, and on disk before anything relies on it. */
export async function writeDurably(path: string, text: string): Promise<void> {
  await writeFile(`${path}.new`, text, { mode: 0o600, flush: true });
  await renameDurably(`${path}.new`, path);
}

export async function makeKeyFile(path: string): Promise<void> {
  await writeDurably(path, `${randomBytes(32).toString('base64')}\n`);
}

export async function readKeyFile(path: string): Promise<Buffer> {
  const { data } = masterKeySchema.safeParse((await readFile(path, 'utf8')).trim());
  if (!data) throw new Fault('bad_setting', `${path} does not hold 32 bytes in base64. Restore it from a backup.`);
  return data;
}

/** The newest first. */
export async function listKeyFiles(dataDir: string): Promise<string[]> {
  const names = existsSync(dataDir) ? await readdir(dataDir) : [];
  const newest = [NEXT_KEY_FILE, KEY_FILE].filter((name) => names.includes(name));
  return [...newest, ...names.filter((name) => FORMER_KEY_FILE.test(name))].map((name) => join(dataDir, name));
}

/** At every moment both keys are in some file. */
export async function promoteNextKey(dataDir: string): Promise<void> {
  const [path, nextPath] = [join(dataDir, KEY_FILE), join(dataDir, NEXT_KEY_FILE)];
  if (!existsSync(nextPath)) return;
  if (existsSync(path))
    await writeDurably(`${path}.${deriveKeys(await readKeyFile(path)).id}`, await readFile(path, 'utf8'));
  await renameDurably(nextPath, path);
}
