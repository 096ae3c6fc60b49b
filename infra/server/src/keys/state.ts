// What the database says of its master keys, and what follows for a process that was given some. A key is *next*
// while nodes only read under it, then *current*, then *former*: first re-encrypted, and at last retired.
import { createSecretKey } from 'node:crypto';
import { INSTALLATION } from '@fusegate/control-plane';
import type { Keyring } from '@fusegate/platform';
import { keyIdOf, keyringOf, type KeysInUse } from '@fusegate/platform/keys';
import type { FormerMasterKey, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { GivenKey } from './given.ts';

/** As long as a backend may cache the JWKS. */
const SIGN_ON_MS = 5 * 60_000;
/** Outlasts the identity tokens of those minutes (12 more), and request state and sign-ins under way (10). */
const GRACE_MS = 20 * 60_000;

export type FormerKey = Omit<FormerMasterKey, 'argumentsKey'>;

export interface KeyState<Former = FormerKey> {
  currentId: string;
  /** The newest first. */
  former: Former[];
}

export function retiresAt({ replacedAt }: FormerKey): Date {
  return new Date(replacedAt.getTime() + GRACE_MS);
}

export function argumentsKeyPlace(keyId: string): Parameters<Keyring['encrypt']>[0] {
  return { tenantId: INSTALLATION, serverId: 'arguments key', name: keyId };
}

/** Inside a transaction, it keeps the current key from changing until that ends. */
export async function lockKeyState(unscoped: Tx): Promise<KeyState<FormerMasterKey>> {
  const [{ check }] = await unscoped.$queryRaw<
    [{ check: string }]
  >`SELECT key_check AS check FROM installation FOR SHARE`;
  return {
    currentId: keyIdOf(check),
    former: await unscoped.formerMasterKey.findMany({ orderBy: { replacedAt: 'desc' } }),
  };
}

/** The current key. Names what is wrong unless these keys open everything that is stored. */
export function requireKeys({ currentId, former }: KeyState, given: GivenKey[]): GivenKey {
  const [wanted] = given;
  const replaced = former.find(({ id }) => id === wanted?.id);
  if (wanted && replaced) {
    throw new Fault(
      'bad_setting',
      `${wanted.source} is not the master key of this database any more: it is key ${wanted.id}, which was replaced at ${replaced.replacedAt.toISOString()}. Use key ${currentId}.`,
    );
  }
  const current = given.find(({ id }) => id === currentId);
  if (!current) {
    const found = wanted
      ? `${wanted.source} is not the master key of this database: it is key ${wanted.id}`
      : 'master.key is missing from the data directory';
    throw new Fault(
      'bad_setting',
      `${found}, and the database needs key ${currentId}. Give that one as FUSEGATE_MASTER_KEY or, to replace it, as FUSEGATE_PREVIOUS_MASTER_KEY.`,
    );
  }
  const missing = former.find(({ id, reencryptedAt }) => !reencryptedAt && !given.some((key) => key.id === id));
  if (missing) {
    throw new Fault(
      'bad_setting',
      `Some values are still encrypted under master key ${missing.id}. Give it as FUSEGATE_PREVIOUS_MASTER_KEY, and finish with "fusegate keys rotate".`,
    );
  }
  return current;
}

export function chooseKeys(state: KeyState<FormerMasterKey>, given: GivenKey[], nowMs: number): KeysInUse {
  const current = requireKeys(state, given);
  const next = given.slice(0, 1).filter(({ id }) => id !== current.id);
  const inGrace = state.former
    .filter(({ retiredAt }) => !retiredAt)
    .flatMap(({ id, replacedAt }) => given.filter((key) => key.id === id).map((key) => ({ key, replacedAt })));
  const accepted = [current, ...next, ...inGrace.map(({ key }) => key)];
  const keyring = keyringOf(current, accepted);
  const formerArgumentsKeys = state.former.map(({ id, argumentsKey }) =>
    createSecretKey(keyring.decrypt(argumentsKeyPlace(id), argumentsKey), 'base64'),
  );
  return {
    current,
    signing: inGrace.findLast(({ replacedAt }) => nowMs < replacedAt.getTime() + SIGN_ON_MS)?.key ?? current,
    accepted,
    otherArgumentsKeys: [...next.map(({ argumentsKey }) => argumentsKey), ...formerArgumentsKeys],
  };
}
