// The master keys that the operator has given this process. The database says what each may be used for.
import { deriveKeys, type MasterKey } from '@fusegate/platform/keys';
import type { Config } from '../config.ts';
import { listKeyFiles, readKeyFile } from './files.ts';

export interface GivenKey extends MasterKey {
  /** A variable's name or a file's path. */
  source: string;
  bytes: Buffer;
}

function toGiven(bytes: Buffer, source: string): GivenKey {
  return { ...deriveKeys(bytes), source, bytes };
}

/** The one that the operator wants in use comes first. Makes no key. */
export async function readGivenKeys({ masterKey, previousMasterKey, dataDir }: Config): Promise<GivenKey[]> {
  const previous = previousMasterKey ? [toGiven(previousMasterKey, 'FUSEGATE_PREVIOUS_MASTER_KEY')] : [];
  if (masterKey) return [toGiven(masterKey, 'FUSEGATE_MASTER_KEY'), ...previous];
  const paths = await listKeyFiles(dataDir);
  return [...(await Promise.all(paths.map(async (path) => toGiven(await readKeyFile(path), path)))), ...previous];
}
