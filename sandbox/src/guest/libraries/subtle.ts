// `crypto.subtle` holds no cryptography here: each call is packed, and run by the worker's own WebCrypto.
import {
  MAX_OPERATION_CHARS,
  pack,
  SUBTLE_METHODS,
  unpack,
  type Outcome,
  type PackedKey,
  type SubtleMethod,
} from '../../protocol/subtle.ts';
import { fromLatin1, toLatin1, viewBytes } from '../bytes.ts';
import { nameInterfaces } from '../interfaces.ts';
import { linked } from '../library-link.ts';

const packedKeys = new WeakMap<object, PackedKey>();

export class CryptoKey {
  constructor() {
    throw new TypeError('A CryptoKey comes from crypto.subtle.');
  }
}
for (const name of ['type', 'extractable', 'algorithm', 'usages'] as const) {
  Object.defineProperty(CryptoKey.prototype, name, {
    get(this: object) {
      return packedKeys.get(this)?.[name];
    },
    enumerable: true,
  });
}

function toKey(packed: PackedKey): CryptoKey {
  const key: CryptoKey = Object.create(CryptoKey.prototype);
  packedKeys.set(key, packed);
  return key;
}

/** A key is an argument, or the `public` member of one. */
function packArgument(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (packedKeys.has(value)) return { $key: packedKeys.get(value) };
  return 'public' in value ? { ...value, public: packArgument(value.public) } : value;
}

function packBytes(value: unknown): string | undefined {
  const bytes = viewBytes(value);
  return bytes && toLatin1(bytes);
}

async function run(method: SubtleMethod, args: unknown[]): Promise<unknown> {
  const request = pack([method, ...args.map(packArgument)], packBytes);
  if (request.length > MAX_OPERATION_CHARS) {
    throw new DOMException(`crypto.subtle takes at most ${MAX_OPERATION_CHARS} bytes.`, 'QuotaExceededError');
  }
  // The worker packed an Outcome.
  const outcome = unpack(await linked().askSubtle(request), fromLatin1) as Outcome;
  switch (outcome.kind) {
    case 'value':
      return outcome.value instanceof Uint8Array ? outcome.value.buffer : outcome.value;
    case 'key':
      return toKey(outcome.key);
    case 'pair':
      return { publicKey: toKey(outcome.publicKey), privateKey: toKey(outcome.privateKey) };
    case 'error':
      throw outcome.name === 'TypeError'
        ? new TypeError(outcome.message)
        : new DOMException(outcome.message, outcome.name);
  }
}

export class SubtleCrypto {}
for (const method of SUBTLE_METHODS) {
  const value = (...args: unknown[]): Promise<unknown> => run(method, args);
  Object.defineProperty(SubtleCrypto.prototype, method, { value, writable: true, configurable: true });
}

export const subtle = new SubtleCrypto();

nameInterfaces({ CryptoKey, SubtleCrypto });
