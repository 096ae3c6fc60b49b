// A connector's saved state. A save succeeds only on the version that its call loaded, so no update is lost even
// when a lease is. Taking that lease is left to the caller.
import { randomUUID } from 'node:crypto';
import type { Database, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';

export const MAX_VALUE_KIB = 1024;
export const MAX_SERVER_KIB = 64 * 1024;
export const MAX_KEYS = 10_000;

export interface StateKey {
  tenantId: string;
  serverId: string;
  key: string;
}

export interface Saved {
  json: string;
  version: string;
}

export async function loadState(db: Database, { tenantId, serverId, key }: StateKey): Promise<Saved | null> {
  // The function enters the tenant itself.
  const [saved] = await db.unscoped.$queryRaw<Saved[]>`
    SELECT "json", version::text FROM public.load_state(${tenantId}::uuid, ${serverId}::uuid, ${key})`;
  return saved ?? null;
}

async function replaceState(db: Tx, place: StateKey, [loaded, saved]: [Saved, Saved]): Promise<boolean> {
  const [row] = await db.$queryRaw<{ done: boolean }[]>`
    SELECT public.replace_state(${place.tenantId}::uuid, ${place.serverId}::uuid, ${place.key},
      ${loaded.version}::uuid, ${saved.version}::uuid, ${saved.json}) AS done`;
  return row?.done === true;
}

/** The JSON text last saved under a key. It takes no lease, so a running call may be about to change it. */
export async function readState(db: Database, place: StateKey): Promise<string | null> {
  return (await loadState(db, place))?.json ?? null;
}

/** Values count in whole KiB, so that most saves need not add up the others. */
function kibOf(json: string): number {
  return Math.ceil(Buffer.byteLength(json) / 1024);
}

async function requireRoom(tx: Tx, { serverId, key }: StateKey, kib: number): Promise<void> {
  // The lock makes counting and saving one step.
  await tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtextextended(${`state ${serverId}`}, 0))`;
  const [others = { keys: 0, kib: 0 }] = await tx.$queryRaw<{ keys: number; kib: number }[]>`
    SELECT count(*)::int AS keys, coalesce(sum((octet_length(json) + 1023) / 1024), 0)::int AS kib
    FROM states WHERE server_id = ${serverId}::uuid AND key <> ${key}`;
  if (others.keys >= MAX_KEYS || others.kib + kib > MAX_SERVER_KIB) {
    throw new Fault(
      'too_large',
      `The state was not saved: a server may keep ${MAX_KEYS} keys and ${MAX_SERVER_KIB} KiB. Its admin can clear its state.`,
    );
  }
}

export async function saveState(
  db: Database,
  place: StateKey,
  { json, loaded }: { json: string; loaded: Saved | null },
): Promise<Saved> {
  const kib = kibOf(json);
  if (kib > MAX_VALUE_KIB) {
    throw new Fault('too_large', `The state was not saved: it is over ${MAX_VALUE_KIB} KiB. Keep less in it.`);
  }
  const saved = { json, version: randomUUID() };
  const isSaved =
    loaded && kib <= kibOf(loaded.json)
      ? await replaceState(db.unscoped, place, [loaded, saved])
      : await db.asTenant(place.tenantId, async (tx) => {
          await requireRoom(tx, place, kib);
          if (loaded) return replaceState(tx, place, [loaded, saved]);
          return (await tx.state.createMany({ data: { ...place, ...saved }, skipDuplicates: true })).count === 1;
        });
  if (!isSaved) throw new Fault('conflict', 'The state was not saved: it changed after this call loaded it.');
  return saved;
}
