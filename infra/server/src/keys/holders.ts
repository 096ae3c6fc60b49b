// Each node of production mode says which master keys it uses, and a rotation waits on what they say. One that falls
// silent is not taken for dead: if it was only cut off, it would come back and write under a key that is gone.
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KeysInUse } from '@fusegate/platform/keys';
import type { Database, KeyHolder, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';

export const REPORT_EVERY_MS = 2000;
const SILENT_AFTER_MS = 5 * REPORT_EVERY_MS;
const FORGOTTEN_AFTER_MS = 86_400_000;

function nameNodes(holders: KeyHolder[]): string {
  const hosts = holders.map(({ host, seenAt }) => `${host} (last heard at ${seenAt.toISOString()})`);
  return `${hosts.join(', ')}. If such a node has stopped for good, add --forget-silent-nodes.`;
}

async function forgetAfter(unscoped: Tx, ms: number): Promise<void> {
  await unscoped.$executeRaw`DELETE FROM key_holders WHERE seen_at < now() - make_interval(secs => ${ms / 1000})`;
}

export function forgetSilentNodes(db: Database): Promise<void> {
  return forgetAfter(db.unscoped, SILENT_AFTER_MS);
}

/** By the database's clock, which all nodes share. */
export async function reportKeys(unscoped: Tx, nodeId: string, { current, accepted }: KeysInUse): Promise<void> {
  await unscoped.$executeRaw`
    INSERT INTO key_holders (id, host, writes, accepts, seen_at)
    VALUES (${nodeId}::uuid, ${hostname()}, ${current.id}, ${accepted.map(({ id }) => id)}::text[], now())
    ON CONFLICT (id) DO UPDATE SET writes = excluded.writes, accepts = excluded.accepts, seen_at = excluded.seen_at`;
  await forgetAfter(unscoped, FORGOTTEN_AFTER_MS);
}

export async function requireAllAccept(unscoped: Tx, keyId: string): Promise<void> {
  const lacking = (await unscoped.keyHolder.findMany()).filter(({ accepts }) => !accepts.includes(keyId));
  if (lacking.length === 0) return;
  throw new Fault(
    'conflict',
    `Nothing was changed. First restart these nodes with the new master key ${keyId}: ${nameNodes(lacking)}`,
  );
}

export async function waitForHolders(db: Database, currentId: string, retiredIds: string[]): Promise<void> {
  const deadline = performance.now() + 2 * SILENT_AFTER_MS;
  const where = { OR: [{ writes: { not: currentId } }, { accepts: { hasSome: retiredIds } }] };
  for (;;) {
    const behind = await db.unscoped.keyHolder.findMany({ where });
    if (behind.length === 0) return;
    if (performance.now() > deadline) {
      throw new Fault(
        'conflict',
        `The rotation is not finished. Run it again once these nodes have followed it: ${nameNodes(behind)}`,
      );
    }
    await sleep(200);
  }
}
