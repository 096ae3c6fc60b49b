// The synchronous part of `node:crypto` that published bundles call. The worker's Node does the hashing.
import { toBase64, toBase64url } from '@exodus/bytes/base64.js';
import { fromHex, toHex } from '@exodus/bytes/hex.js';
import { MAX_RANDOM_BYTES, MAX_SERVICE_CHARS } from '../../protocol/services.ts';
import { fromLatin1, toLatin1, viewBytes } from '../bytes.ts';
import { linked } from '../library-link.ts';

interface Hash {
  update(data: unknown, encoding?: string): Hash;
  digest(encoding?: string): Uint8Array | string;
}

interface Codec {
  write(bytes: Uint8Array): string;
  read(text: string): Uint8Array;
}

const readBase64 = (text: string): Uint8Array => fromLatin1(atob(text.replaceAll('-', '+').replaceAll('_', '/')));
const latin1: Codec = { write: toLatin1, read: fromLatin1 };
const CODECS = new Map<string, Codec>([
  ['hex', { write: toHex, read: fromHex }],
  ['base64', { write: toBase64, read: readBase64 }],
  ['base64url', { write: toBase64url, read: readBase64 }],
  ['latin1', latin1],
  ['binary', latin1],
  ['utf8', { write: (bytes) => new TextDecoder().decode(bytes), read: (text) => new TextEncoder().encode(text) }],
]);

function codecOf(encoding = 'utf8'): Codec {
  const codec = CODECS.get(encoding.toLowerCase().replace('-', ''));
  if (!codec) throw new TypeError(`Unknown encoding: ${encoding}`);
  return codec;
}

/** Stands in for a Buffer, since callers write `randomBytes(16).toString('hex')`. */
class Bytes extends Uint8Array {
  override toString(encoding?: string): string {
    return codecOf(encoding).write(this);
  }
}

function toCrossing(data: unknown, encoding?: string): string {
  const bytes = typeof data === 'string' ? codecOf(encoding).read(data) : viewBytes(data);
  if (!bytes) throw new TypeError('A hash takes a string or bytes.');
  return toLatin1(bytes);
}

function startHash(algorithm: string, key?: string): Hash {
  let input = `${JSON.stringify([algorithm, key?.length ?? null])}\n${key ?? ''}`;
  const hash: Hash = {
    update(data, encoding) {
      input += toCrossing(data, encoding);
      if (input.length > MAX_SERVICE_CHARS) throw new RangeError(`A hash takes at most ${MAX_SERVICE_CHARS} bytes.`);
      return hash;
    },
    digest(encoding) {
      const output = linked().askWorker('digest', input);
      if (output === undefined) throw new Error(`The hash algorithm "${algorithm}" is not supported.`);
      const bytes = new Bytes(fromLatin1(output));
      return encoding === undefined ? bytes : bytes.toString(encoding);
    },
  };
  return hash;
}

export const nodeCrypto = {
  createHash: (algorithm: string): Hash => startHash(algorithm),
  createHmac: (algorithm: string, key: unknown): Hash => startHash(algorithm, toCrossing(key)),
  randomBytes(size: number): Uint8Array {
    const bytes = new Bytes(size);
    for (let start = 0; start < size; start += MAX_RANDOM_BYTES) {
      crypto.getRandomValues(bytes.subarray(start, start + MAX_RANDOM_BYTES));
    }
    return bytes;
  },
};
