// What an installation settles on its first start: its id, its master key and, when embedded, the operator's token.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { digestToken, mintToken, type Keyring } from '@fusegate/platform';
import { keyIdOf } from '@fusegate/platform/keys';
import type { Database } from '@fusegate/prisma';
import type { Config } from './config.ts';
import { KEY_FILE, makeKeyFile } from './keys/files.ts';
import { readGivenKeys } from './keys/given.ts';
import { openNodeKeys, type NodeKeys } from './keys/node-keys.ts';
import { writeStatus } from './keys/status-file.ts';

interface Installation {
  id: string;
  keyring: Keyring;
  keys: NodeKeys;
  operatorTokenDigest: string;
  /** A token made by this start. It counts for later starts once it has been shown and `keepOperatorToken` has run. */
  newOperatorToken: string | undefined;
}

async function create(db: Database, config: Config): Promise<void> {
  const [key] = await readGivenKeys(config);
  if (!key) return makeKeyFile(join(config.dataDir, KEY_FILE)).then(() => create(db, config));
  await db.unscoped.installation.createMany({ data: { id: randomUUID(), keyCheck: key.check }, skipDuplicates: true });
}

/** Starts no transaction and no timer, so it can be part of a restore. */
export async function openInstallation(db: Database, config: Config): Promise<Installation> {
  const { installation, auditKey } = db.unscoped;
  if ((await installation.count()) === 0) await create(db, config);
  if (!config.stores) await writeStatus(db, config.dataDir);
  const keys = await openNodeKeys(db, config);
  const { keyring } = keys;
  await auditKey.updateMany({ where: { masterKeyId: null }, data: { masterKeyId: keyIdOf(keyring.check) } });

  const { id, adminTokenDigest } = await installation.findFirstOrThrow();
  const knownDigest = config.operatorToken ? digestToken(config.operatorToken) : adminTokenDigest;
  if (knownDigest) return { id, keyring, keys, operatorTokenDigest: knownDigest, newOperatorToken: undefined };
  const token = mintToken('operator');
  return {
    id,
    keyring,
    keys,
    operatorTokenDigest: digestToken(token),
    newOperatorToken: config.stores ? undefined : token,
  };
}

export async function keepOperatorToken(db: Database, token: string): Promise<void> {
  await db.unscoped.installation.updateMany({ data: { adminTokenDigest: digestToken(token) } });
}
