// What an installation settles on its first start: its id, its master key and, when embedded, the operator's token.
import { randomBytes, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { open, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createKeyring, digestToken, mintToken, type Keyring } from '@fusegate/platform';
import type { Database } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { masterKeySchema, type Config } from './config.ts';

interface Installation {
  id: string;
  keyring: Keyring;
  operatorTokenDigest: string;
  /** A token made by this start. It counts for later starts once it has been shown and `keepOperatorToken` has run. */
  newOperatorToken: string | undefined;
}

/** The key must be on disk before anything is encrypted under it. */
async function writeKeyFile(dataDir: string, path: string): Promise<void> {
  await writeFile(`${path}.new`, `${randomBytes(32).toString('base64')}\n`, { mode: 0o600, flush: true });
  await rename(`${path}.new`, path);
  await using folder = await open(dataDir);
  await folder.sync();
}

async function readKeyFile(dataDir: string, isFirstStart: boolean): Promise<Buffer> {
  const path = join(dataDir, 'master.key');
  if (!existsSync(path)) {
    if (!isFirstStart) {
      throw new Fault(
        'bad_setting',
        `${path} is missing. Restore it, or set FUSEGATE_MASTER_KEY as on the first start.`,
      );
    }
    await writeKeyFile(dataDir, path);
  }
  const { data } = masterKeySchema.safeParse((await readFile(path, 'utf8')).trim());
  if (!data) throw new Fault('bad_setting', `${path} does not hold 32 bytes in base64. Restore it from a backup.`);
  return data;
}

export async function openInstallation(db: Database, config: Config): Promise<Installation> {
  const table = db.unscoped.installation;
  const keyring = createKeyring(config.masterKey ?? (await readKeyFile(config.dataDir, (await table.count()) === 0)));
  await table.createMany({ data: { id: randomUUID(), keyCheck: keyring.check }, skipDuplicates: true });
  const { id, keyCheck, adminTokenDigest } = await table.findFirstOrThrow();
  if (keyCheck !== keyring.check) {
    const source = config.masterKey ? 'FUSEGATE_MASTER_KEY' : 'master.key in the data directory';
    throw new Fault('bad_setting', `${source} is not the master key that this database was created with.`);
  }

  const knownDigest = config.operatorToken ? digestToken(config.operatorToken) : adminTokenDigest;
  if (knownDigest) return { id, keyring, operatorTokenDigest: knownDigest, newOperatorToken: undefined };
  const token = mintToken('operator');
  return { id, keyring, operatorTokenDigest: digestToken(token), newOperatorToken: config.stores ? undefined : token };
}

export async function keepOperatorToken(db: Database, token: string): Promise<void> {
  await db.unscoped.installation.updateMany({ data: { adminTokenDigest: digestToken(token) } });
}
