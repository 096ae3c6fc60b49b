// The steps of a rotation. Each commits together with its event and can be repeated, so a rotation that was cut short
// is finished by running it again. No step is taken until every node is ready for it.
import { setTimeout as sleep } from 'node:timers/promises';
import { addCheckpointKey, INSTALLATION, keepPublicKeys, recordChange } from '@fusegate/control-plane';
import { keyringOf, type MasterKey } from '@fusegate/platform/keys';
import type { Database, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { GivenKey } from './given.ts';
import { requireAllAccept } from './holders.ts';
import { argumentsKeyPlace, lockKeyState, requireKeys, retiresAt, type FormerKey } from './state.ts';
import { countUnder, reencrypt } from './stored.ts';

const MAX_PASSES = 10;
const BETWEEN_PASSES_MS = 300;
const SCOPE = { actor: { kind: 'operator' }, tenantId: INSTALLATION } as const;

export interface Rotation {
  db: Database;
  given: GivenKey[];
  /** Resolves once every node writes under this key, and accepts none of the retired ones. */
  waitForNodes(currentId: string, retiredIds: string[]): Promise<unknown>;
}

/** Makes the first of the given keys the current one, unless it is. */
async function switchKey(unscoped: Tx, given: GivenKey[]): Promise<void> {
  await unscoped.$executeRaw`SELECT FROM installation FOR UPDATE`;
  const old = requireKeys(await lockKeyState(unscoped), given);
  const [next = old] = given;
  if (next.id === old.id) return;
  await requireAllAccept(unscoped, next.id);

  const keyring = keyringOf(next, [next, old]);
  const argumentsKey = keyring.encrypt(argumentsKeyPlace(old.id), old.argumentsKey.export().toString('base64'));
  await unscoped.formerMasterKey.create({ data: { id: old.id, argumentsKey } });
  await unscoped.installation.updateMany({ data: { keyCheck: next.check } });
  await keepPublicKeys(unscoped, keyring);
  const { id: checkpointKeyId } = await addCheckpointKey(unscoped, keyring, next.id);
  await recordChange(unscoped, SCOPE, {
    type: 'master_key.rotated',
    keyId: next.id,
    formerKeyId: old.id,
    checkpointKeyId,
  });
}

/** Leaves nothing stored under the former key, or says what is left. */
async function empty(
  { db, given }: Omit<Rotation, 'waitForNodes'>,
  { id }: FormerKey,
  current: MasterKey,
): Promise<void> {
  const key = given.find((each) => each.id === id);
  for (let pass = 0; ; pass++) {
    const left = Object.entries(await countUnder(db, id));
    if (left.length === 0) break;
    if (!key || pass === MAX_PASSES) {
      const where = left.map(([column, count]) => `${count} in ${column}`).join(', ');
      const remedy = key
        ? 'They are damaged or in constant use. Set them again or delete them'
        : 'Give it as FUSEGATE_PREVIOUS_MASTER_KEY';
      throw new Fault(
        'conflict',
        `Values are still under master key ${id}: ${where}. ${remedy}, and run "fusegate keys rotate" again.`,
      );
    }
    if ((await reencrypt(db, key, current)) === 0) await sleep(BETWEEN_PASSES_MS);
  }
  await db.unscoped.formerMasterKey.updateMany({
    where: { id, reencryptedAt: null },
    data: { reencryptedAt: new Date() },
  });
}

async function retire(unscoped: Tx, id: string, isLeaked: boolean): Promise<void> {
  const retired = await unscoped.formerMasterKey.updateMany({
    where: { id, retiredAt: null },
    data: { retiredAt: new Date() },
  });
  const marked =
    isLeaked &&
    (await unscoped.auditKey.updateMany({ where: { masterKeyId: id, isLeaked: false }, data: { isLeaked } })).count > 0;
  if (retired.count > 0 || marked)
    await recordChange(unscoped, SCOPE, { type: 'master_key.retired', keyId: id, isLeaked });
}

/** Re-encrypts what is under the former keys, and retires those whose grace is over, or all when they have leaked. */
export async function finishRotation(rotation: Rotation, { isLeaked }: { isLeaked: boolean }): Promise<void> {
  const { db, given } = rotation;
  const state = await db.unscoped.$transaction(lockKeyState);
  const current = requireKeys(state, given);
  const former = state.former.filter(({ id, retiredAt }) => !retiredAt || given.some((key) => key.id === id));
  await rotation.waitForNodes(current.id, []);
  for (const key of former) await empty(rotation, key, current);

  const due = former.filter((key) => isLeaked || retiresAt(key).getTime() <= Date.now());
  for (const { id } of due) await db.unscoped.$transaction((tx) => retire(tx, id, isLeaked));
  await rotation.waitForNodes(
    current.id,
    due.map(({ id }) => id),
  );
  // A request may have encrypted a value just before its node switched, and stored it only since.
  for (const key of due) await empty(rotation, key, current);
}

export async function rotate(rotation: Rotation, options: { isLeaked: boolean }): Promise<void> {
  await rotation.db.unscoped.$transaction((tx) => switchKey(tx, rotation.given));
  await finishRotation(rotation, options);
}

/**
 * For a restore, whose transaction `db` is. The backup's key may have been replaced since because it leaked, so this
 * moves to the newest that was given. No node runs and nothing is under way, so no key needs its grace.
 */
export async function rotateAtOnce(db: Database, given: GivenKey[]): Promise<void> {
  await db.unscoped.keyHolder.deleteMany();
  await switchKey(db.unscoped, given);
  const state = await lockKeyState(db.unscoped);
  for (const key of state.former.filter(({ retiredAt }) => !retiredAt)) {
    try {
      await empty({ db, given }, key, requireKeys(state, given));
      await retire(db.unscoped, key.id, false);
    } catch (error) {
      // A damaged value must not cost the rest. The key stays needed, which the restore says.
      if (!(error instanceof Fault)) throw error;
    }
  }
}
