// Runs a guest's `crypto.subtle` calls on Node's WebCrypto. A request is outside data, and its keys are the guest's own:
// `extractable` guards an author against mistakes, and hides nothing from the isolate.
import { createPrivateKey, createPublicKey, createSecretKey, KeyObject, type webcrypto } from 'node:crypto';
import { memberOf } from '../protocol/member-of.ts';
import { pack, SUBTLE_METHODS, unpack, type Outcome, type PackedKey, type SubtleMethod } from '../protocol/subtle.ts';
import { checkBounds, checkKeySize, nameOf } from './services-subtle-bounds.ts';

type Key = webcrypto.CryptoKey;

/** Holds the JWK of the largest key. */
const MAX_HEAD_CHARS = 16_384;
const MAX_ARGUMENTS = 7;
/** Where the methods that make keys take `extractable`. The new key's algorithm comes just before it. */
const EXTRACTABLE_PLACES: Partial<Record<SubtleMethod, number>> = {
  generateKey: 1,
  importKey: 3,
  deriveKey: 3,
  unwrapKey: 5,
};

function toKey({ type, algorithm, extractable, usages, material }: PackedKey): Key {
  if (!(material instanceof Buffer)) throw new TypeError('The key is not valid.');
  checkKeySize(type, material.length);
  let object: KeyObject;
  if (type === 'secret') object = createSecretKey(material);
  else if (type === 'public') object = createPublicKey({ key: material, format: 'der', type: 'spki' });
  else object = createPrivateKey({ key: material, format: 'der', type: 'pkcs8' });
  // Node checks the usages.
  return object.toCryptoKey(algorithm, extractable, usages as webcrypto.KeyUsage[]);
}

function unpackKey(value: unknown, changes?: Partial<PackedKey>): unknown {
  const packed = memberOf(value, '$key');
  // Whatever is not as the type says makes `toKey` throw.
  return packed ? toKey({ ...(packed as PackedKey), ...changes }) : value;
}

function unpackArgument(value: unknown): unknown {
  const peer = memberOf(value, 'public');
  return peer ? Object.assign({}, value, { public: unpackKey(peer) }) : unpackKey(value);
}

function exportMaterial(key: Key): Uint8Array {
  const object = KeyObject.from(key);
  if (key.type === 'secret') return object.export();
  return object.export({ format: 'der', type: key.type === 'public' ? 'spki' : 'pkcs8' });
}

function packKey(key: Key, extractable: boolean, material = exportMaterial(key)): PackedKey {
  return { type: key.type, algorithm: key.algorithm, usages: key.usages, extractable, material };
}

/** WebCrypto checks its own arguments. */
function call<Result>(method: SubtleMethod, args: unknown[]): Promise<Result> {
  return Reflect.apply(Reflect.get(crypto.subtle, method), crypto.subtle, args);
}

/** A key for HKDF or PBKDF2 can never be exported, so its material is taken from where it came. */
async function findSeed(method: SubtleMethod, [first, second]: unknown[]): Promise<Uint8Array> {
  if (method === 'importKey' && second instanceof Buffer) return second;
  if (method !== 'deriveKey') throw new DOMException('A key for derivation cannot be unwrapped.', 'NotSupportedError');
  const base = unpackKey(second, { usages: ['deriveBits'] });
  return new Uint8Array(await call<ArrayBuffer>('deriveBits', [unpackArgument(first), base, null]));
}

async function perform(request: string): Promise<Outcome> {
  const headChars = request.indexOf('\n');
  if (headChars < 0 || headChars > MAX_HEAD_CHARS) throw new TypeError('The arguments are too large.');
  const unpacked = unpack(request, (text) => Buffer.from(text, 'latin1'));
  const [name, ...given]: unknown[] = Array.isArray(unpacked) ? unpacked.slice(0, 1 + MAX_ARGUMENTS) : [];
  const method = SUBTLE_METHODS.find((known) => known === name);
  if (!method) throw new TypeError('There is no such method.');
  checkBounds(method, given);
  const args = given.map(unpackArgument);

  const place = EXTRACTABLE_PLACES[method];
  if (place === undefined) return { kind: 'value', value: await call(method, args) };
  if (['HKDF', 'PBKDF2'].includes(nameOf(args[place - 1]))) {
    return { kind: 'key', key: packKey(await call(method, args), false, await findSeed(method, given)) };
  }
  // The guest holds every key's material, so the key is made extractable here and given its own flag on the way back.
  const extractable = Boolean(args[place]);
  const made = await call<Key | webcrypto.CryptoKeyPair>(method, args.with(place, true));
  if ('type' in made) return { kind: 'key', key: packKey(made, extractable) };
  return { kind: 'pair', publicKey: packKey(made.publicKey, true), privateKey: packKey(made.privateKey, extractable) };
}

function packBytes(value: unknown): string | undefined {
  if (value instanceof ArrayBuffer) return Buffer.from(value).toString('latin1');
  return value instanceof Uint8Array ? Buffer.from(value).toString('latin1') : undefined;
}

/** Never rejects, and tells the guest only an error's name and message. */
export async function runSubtle(request: string): Promise<string> {
  const outcome = await perform(request).catch((error: unknown): Outcome => {
    const { name, message } = error instanceof Error ? error : new Error('The operation failed.');
    return { kind: 'error', name, message };
  });
  return pack(outcome, packBytes);
}
