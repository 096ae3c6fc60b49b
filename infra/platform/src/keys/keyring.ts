// What the rest of Fusegate does with keys. Which master keys stand behind it can change between any two uses.
import { createHmac, hash, type KeyObject } from 'node:crypto';
import { seal, unseal } from './ciphertext.ts';
import { deriveKeys, type CheckpointKey, type MasterKey } from './master-key.ts';

/** A ciphertext opens only in the place it was made for, so one copied to another row is useless. */
export interface SecretPlace {
  tenantId: string;
  serverId: string;
  name: string;
}

/** The name under which a server's private key is encrypted. No secret can have it. */
export const CLIENT_KEY_NAME = 'client certificate';

export interface KeysInUse {
  /** Encrypts and digests. */
  current: MasterKey;
  /** Signs identity tokens. It follows `current` once backends have had time to fetch that key. */
  signing: MasterKey;
  /** What these wrote is believed. Both of the above are among them. */
  accepted: MasterKey[];
  /** Those of every other key, past or coming. They only find rows by a digest that is already stored. */
  otherArgumentsKeys: KeyObject[];
}

export interface Keyring {
  /** Of the current master key. Safe to store. */
  readonly check: string;
  /** Signs the tokens that tell a connector who is calling. P-256, which every JWT library verifies. */
  readonly identityKey: KeyObject;
  /** Every key under which such a token is good now, or is about to be. */
  readonly identityKeys: KeyObject[];
  encrypt(place: SecretPlace, value: string): Uint8Array<ArrayBuffer>;
  decrypt(place: SecretPlace, ciphertext: Uint8Array): string;
  /** Keyed, since a plain hash of a short argument can be guessed. Equal only within one tenant and master key. */
  digestArguments(tenantId: string, json: string): string;
  /** Every digest that this text may have been stored under. */
  digestUnderEveryKey(tenantId: string, json: string): string[];
  /** Each salt gives another key. By default it is derived from the current master key. */
  checkpointKey(salt: string, masterKeyId?: string | null): CheckpointKey;
}

function bindingOf({ tenantId, serverId, name }: SecretPlace): Buffer {
  return hash('sha256', `${tenantId}/${serverId}/${name}`, 'buffer');
}

function digest(key: KeyObject, text: string): string {
  // By OpenSSL's first name for SHA-256, which it finds a third sooner than the alias.
  return createHmac('SHA2-256', key).update(text).digest('base64url');
}

export function keyringOver(inUse: () => KeysInUse): Keyring {
  return {
    get check() {
      return inUse().current.check;
    },
    get identityKey() {
      return inUse().signing.identityKey;
    },
    get identityKeys() {
      return inUse().accepted.map(({ identityKey }) => identityKey);
    },
    encrypt: (place, value) => seal(inUse().current, bindingOf(place), Buffer.from(value)),
    decrypt: (place, ciphertext) => unseal(inUse().accepted, bindingOf(place), ciphertext).toString(),
    digestArguments: (tenantId, json) => digest(inUse().current.argumentsKey, tenantId + json),
    digestUnderEveryKey(tenantId, json) {
      const { current, otherArgumentsKeys } = inUse();
      return [current.argumentsKey, ...otherArgumentsKeys].map((key) => digest(key, tenantId + json));
    },
    checkpointKey(salt, masterKeyId) {
      const { current, accepted } = inUse();
      const key = masterKeyId ? accepted.find(({ id }) => id === masterKeyId) : current;
      if (!key) throw new Error(`this node does not accept master key ${masterKeyId}`);
      return key.checkpointKey(salt);
    },
  };
}

export function keyringOf(current: MasterKey, accepted = [current]): Keyring {
  const inUse = { current, signing: current, accepted, otherArgumentsKeys: [] };
  return keyringOver(() => inUse);
}

export function createKeyring(masterKey: Uint8Array): Keyring {
  return keyringOf(deriveKeys(masterKey));
}
