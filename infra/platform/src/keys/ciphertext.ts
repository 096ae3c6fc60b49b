// AES-256-GCM, laid out as: version (1 byte), master key's id (8), binding (32), nonce (12), body, tag (16). All
// before the nonce is the associated data. The binding is the SHA-256 of the place that the value was made for. It is
// carried along so that a rotation can encrypt any value anew without knowing what it is for.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import type { MasterKey } from './master-key.ts';

const VERSION = 2;
const PREFIX_BYTES = 9;
const HEADER_BYTES = PREFIX_BYTES + 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** How every ciphertext under this key begins. */
export function prefixOf(keyId: string): Buffer {
  return Buffer.concat([Buffer.of(VERSION), Buffer.from(keyId, 'hex')]);
}

export function seal(key: MasterKey, binding: Uint8Array, value: Uint8Array): Buffer<ArrayBuffer> {
  const header = Buffer.concat([prefixOf(key.id), binding]);
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv('aes-256-gcm', key.secretsKey, nonce).setAAD(header);
  return Buffer.concat([header, nonce, cipher.update(value), cipher.final(), cipher.getAuthTag()]);
}

/** Throws unless one of `keys` sealed it, with this binding. */
export function unseal(keys: MasterKey[], binding: Uint8Array, ciphertext: Uint8Array): Buffer {
  const prefix = ciphertext.subarray(0, PREFIX_BYTES);
  const key = keys.find(({ id }) => prefixOf(id).equals(prefix));
  if (!key) throw new Error('the value is not encrypted under a master key that this node accepts');
  const header = Buffer.concat([prefix, binding]);
  if (!header.equals(ciphertext.subarray(0, HEADER_BYTES))) throw new Error('the value was made for another place');
  const nonce = ciphertext.subarray(HEADER_BYTES, HEADER_BYTES + NONCE_BYTES);
  const decipher = createDecipheriv('aes-256-gcm', key.secretsKey, nonce, { authTagLength: TAG_BYTES });
  decipher.setAAD(header).setAuthTag(ciphertext.subarray(-TAG_BYTES));
  return Buffer.concat([
    decipher.update(ciphertext.subarray(HEADER_BYTES + NONCE_BYTES, -TAG_BYTES)),
    decipher.final(),
  ]);
}

/** The same value for the same place, under another key and of the same length. */
export function reseal(ciphertext: Uint8Array, from: MasterKey, to: MasterKey): Buffer<ArrayBuffer> {
  const binding = ciphertext.subarray(PREFIX_BYTES, HEADER_BYTES);
  return seal(to, binding, unseal([from], binding, ciphertext));
}
