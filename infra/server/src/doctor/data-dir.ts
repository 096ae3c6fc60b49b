import { existsSync } from 'node:fs';
import { access, constants, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Config } from '../config.ts';
import { listKeyFiles } from '../keys/files.ts';
import { readStatus } from '../keys/status-file.ts';
import type { Finding } from './finding.ts';
import { checkKeys, checkSchema } from './installation.ts';

const subject = 'Data directory';
const DATABASE_DIR = 'database';

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

/** `forbidden` are the mode's bits for other users. */
async function checkMode(path: string, forbidden: number, level: Finding['level']): Promise<Finding[]> {
  const mode = (await stat(path)).mode & 0o777;
  if ((mode & forbidden) === 0) return [];
  return [
    { level, subject, text: `Other users can reach ${path} (mode ${mode.toString(8)}). Run "chmod go-rwx" on it.` },
  ];
}

export async function checkDataDir({ dataDir }: Config): Promise<Finding[]> {
  const existing = nearestExisting(dataDir);
  const isWritable = await access(existing, constants.W_OK | constants.X_OK).then(
    () => true,
    () => false,
  );
  if (!isWritable || !(await stat(existing)).isDirectory()) {
    return [
      {
        level: 'fail',
        subject,
        text: `This user cannot write in ${existing}. Change its owner, or FUSEGATE_DATA_DIR.`,
      },
    ];
  }
  if (existing !== dataDir) return [{ level: 'ok', subject, text: `The first start makes ${dataDir}.` }];

  const secretPaths = [...(await listKeyFiles(dataDir)), join(dataDir, DATABASE_DIR)].filter((path) =>
    existsSync(path),
  );
  // Whoever can write there can replace a key or a snapshot. A container's volume often belongs to its group.
  const writable = await checkMode(dataDir, 0o002, 'fail');
  const findings = [
    ...(writable.length > 0 ? writable : await checkMode(dataDir, 0o077, 'warn')),
    ...(await Promise.all(secretPaths.map((path) => checkMode(path, 0o077, 'fail')))).flat(),
  ];
  return findings.length > 0 ? findings : [{ level: 'ok', subject, text: `Only its owner can reach ${dataDir}.` }];
}

/** Opening the embedded database would write to it, and a running node has it locked. So this goes by the status file. */
export async function checkEmbeddedDatabase(config: Config, distDir: string): Promise<Finding[]> {
  const exists = existsSync(join(config.dataDir, DATABASE_DIR));
  const status = exists ? await readStatus(config.dataDir) : undefined;
  if (exists && !status) {
    const text =
      'status.json is missing or damaged, so the schema and the master key were not checked. A start checks both, and writes it again.';
    return [{ level: 'warn', subject, text }];
  }
  const levels = status?.levels ?? { level: 0, oldestLevel: 0 };
  return [...(await checkSchema(levels, distDir)), ...(await checkKeys(status?.keys, config))];
}
