import { randomUUID } from 'node:crypto';
import { open } from 'node:fs/promises';
import { resumeAfterRestore, type Resumed } from '@fusegate/control-plane';
import type { RedisStore } from '@fusegate/platform';
import { loadDatabase, requireKnownSchema, type Database, type Rows } from '@fusegate/prisma';
import { databaseOf, type Config } from '../config.ts';
import { openInstallation } from '../installation.ts';
import { describeKeys } from '../keys/describe.ts';
import { promoteNextKey } from '../keys/files.ts';
import { readGivenKeys } from '../keys/given.ts';
import { rotateAtOnce } from '../keys/rotate.ts';
import { lockKeyState, type KeyState } from '../keys/state.ts';
import { readFrames, requireKey, type FrameReader } from './file.ts';
import { endSchema, frameSchema, type Frame } from './frames.ts';
import { openRedis, writeQuotas } from './in-redis.ts';

const QUOTAS_AT_ONCE = 1000;
const AFTER_A_LEAK =
  'If a former key was found to have leaked after the backup, run "fusegate keys rotate --leaked", so that auditors are not given it.';

export type Tokens = 'kept' | 'revoked';

interface RestoreOptions {
  distDir: string;
  path: string;
  /** Asked once the file is known to be good, and before anything changes. */
  decide: (backupTime: string) => Promise<Tokens>;
}

interface Restored {
  resumed: Resumed;
  foreignTables: string[];
  keys: KeyState;
}

async function* parseFrames(frames: FrameReader): AsyncGenerator<Frame> {
  for await (const frame of frames.read()) yield frameSchema.parse(frame);
}

async function* rowsIn(frames: FrameReader): AsyncGenerator<Rows> {
  for await (const frame of parseFrames(frames)) if (frame.type === 'rows') yield frame;
}

/** What was in Redis goes where embedded mode keeps it. The sealer passes over a batch that the snapshot has sealed. */
async function loadFromRedisFrames({ unscoped }: Database, frames: FrameReader): Promise<void> {
  for await (const frame of parseFrames(frames)) {
    if (frame.type === 'rows') return;
    if (frame.type === 'quotas') await unscoped.quotaUse.createMany({ data: frame.uses, skipDuplicates: true });
    else
      await unscoped.auditOutbox.createMany({
        data: frame.batches.map((events) => ({ tenantId: frame.tenantId, events })),
      });
  }
}

async function moveQuotas({ unscoped }: Database, redis: RedisStore): Promise<void> {
  for (let count = QUOTAS_AT_ONCE; count === QUOTAS_AT_ONCE;) {
    const uses = await unscoped.quotaUse.findMany({ take: QUOTAS_AT_ONCE });
    await writeQuotas(redis, uses);
    ({ count } = await unscoped.quotaUse.deleteMany({ where: { key: { in: uses.map(({ key }) => key) } } }));
  }
}

function describe(backupTime: string, choice: Tokens, { logs, tokens, connections }: Resumed): string {
  return `Restored everything up to ${backupTime}. Start Fusegate with the same settings and master key.

Audit logs with a signed break: ${logs}
Tokens ${choice}: ${tokens}
OAuth connections ${choice}: ${connections}
Ended: sign-ins, reset links, invitations, and call approvals that were open.

Whatever was taken away after that time is back. Go over members and their roles, access lists, passwords, secrets,
policies, kill switches and suspensions${choice === 'kept' ? ', and revoke again each token that was revoked since' : ''}.`;
}

/** Resolves with what to tell the operator. */
export async function restore(config: Config, { distDir, path, decide }: RestoreOptions): Promise<string> {
  const { stores, dataDir } = config;
  await using file = await open(path);
  const given = await readGivenKeys(config);
  const frames = await readFrames(file, given);
  const contents = endSchema.parse(frames.last);
  await requireKnownSchema(distDir, contents);
  for (const keyId of contents.masterKeyIds) requireKey(keyId, given);
  // The id names the installation's keys in Redis. Under a new one, nothing that the old life left there is ever read.
  const id = randomUUID();
  using redis = stores && (await openRedis(stores.redisUrl, id));
  const tokens = await decide(contents.time);

  async function finish(db: Database, foreignTables: string[]): Promise<Restored> {
    // A token that embedded mode generated must not open a production node.
    await db.unscoped.installation.updateMany({ data: { id, ...(stores && { adminTokenDigest: null }) } });
    await rotateAtOnce(db, given);
    const { keyring } = await openInstallation(db, config);
    await loadFromRedisFrames(db, frames);
    if (redis) await moveQuotas(db, redis);
    const resumed = await resumeAfterRestore({ db, keyring, now: Date.now }, { backupTime: contents.time, tokens });
    return { resumed, foreignTables, keys: await lockKeyState(db.unscoped) };
  }
  const { resumed, foreignTables, keys } = await loadDatabase(
    { distDir, source: databaseOf(config), onError: console.error },
    { contents, rows: rowsIn(frames), finish },
  );
  if (!config.masterKey) await promoteNextKey(dataDir);
  return [
    describe(contents.time, tokens, resumed),
    ...foreignTables.map((name) => `Left out the table ${name}, which is not Fusegate's.`),
    '',
    ...describeKeys(keys, await readGivenKeys(config)).map(({ text }) => text),
    ...(keys.former.length > 0 ? [AFTER_A_LEAK] : []),
  ].join('\n');
}
