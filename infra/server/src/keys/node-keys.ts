import { keyringOver } from '@fusegate/platform/keys';
import type { Keyring } from '@fusegate/platform';
import type { Database } from '@fusegate/prisma';
import type { Config } from '../config.ts';
import { readGivenKeys, type GivenKey } from './given.ts';
import { reportKeys } from './holders.ts';
import { chooseKeys, lockKeyState, type KeyState } from './state.ts';

/** The keys of one process, which follow the database whenever `sync` is called. */
export interface NodeKeys {
  keyring: Keyring;
  readonly given: GivenKey[];
  /** Reads the key files again. */
  reload(): Promise<void>;
  /** With a node's id, tells the database in the same step, so that no rotation can pass between the two. */
  sync(nodeId?: string): Promise<KeyState>;
}

/** Names a wrong or missing master key. */
export async function openNodeKeys(db: Database, config: Config): Promise<NodeKeys> {
  let given = await readGivenKeys(config);
  let inUse = chooseKeys(await lockKeyState(db.unscoped), given, Date.now());
  return {
    keyring: keyringOver(() => inUse),
    get given() {
      return given;
    },
    async reload() {
      given = await readGivenKeys(config);
    },
    sync: (nodeId) =>
      db.unscoped.$transaction(async (tx) => {
        const state = await lockKeyState(tx);
        inUse = chooseKeys(state, given, Date.now());
        if (nodeId) await reportKeys(tx, nodeId, inUse);
        return state;
      }),
  };
}
