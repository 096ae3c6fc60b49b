// How a `crypto.subtle` call and its outcome cross between the guest and its worker: JSON, a line break, then the bytes
// that the JSON holds places for. A key crosses with every call, so the worker keeps nothing for the guest.
import { splitHead } from './records.ts';

export const SUBTLE_METHODS = [
  'decrypt',
  'deriveBits',
  'deriveKey',
  'digest',
  'encrypt',
  'exportKey',
  'generateKey',
  'importKey',
  'sign',
  'unwrapKey',
  'verify',
  'wrapKey',
] as const;

export type SubtleMethod = (typeof SUBTLE_METHODS)[number];

/** For each isolate. The guest queues the rest. */
export const MAX_OPEN_OPERATIONS = 2;
/** Bounds a packed call. The largest response fits. */
export const MAX_OPERATION_CHARS = 17 * 1024 * 1024;

/** A CryptoKey. Its material is raw for a secret key, SPKI for a public one and PKCS #8 for a private one. */
export interface PackedKey {
  type: 'secret' | 'public' | 'private';
  algorithm: { name: string };
  extractable: boolean;
  usages: string[];
  material: Uint8Array;
}

export type Outcome =
  | { kind: 'value'; value: unknown }
  | { kind: 'key'; key: PackedKey }
  | { kind: 'pair'; publicKey: PackedKey; privateKey: PackedKey }
  | { kind: 'error'; name: string; message: string };

/** `toLatin1` gives the bytes of a value that holds some, one to a character. */
export function pack(root: unknown, toLatin1: (value: unknown) => string | undefined): string {
  let tail = '';
  // The holder's own member, since a Buffer has turned itself into JSON by the time it is offered.
  const head = JSON.stringify(root, function (this: Record<string, unknown>, key, value: unknown) {
    const bytes = toLatin1(this[key]);
    if (bytes === undefined) return value;
    tail += bytes;
    return { $bytes: bytes.length };
  });
  return `${head}\n${tail}`;
}

/** Each byte is handed out once, so what comes out is no larger than what went in. */
export function unpack(packed: string, fromLatin1: (text: string) => Uint8Array): unknown {
  const [head, tail] = splitHead(packed);
  let offset = 0;
  return JSON.parse(head, (_key, value) => {
    const length: unknown = value?.$bytes;
    return typeof length === 'number' && length >= 0 ? fromLatin1(tail.slice(offset, (offset += length))) : value;
  });
}
