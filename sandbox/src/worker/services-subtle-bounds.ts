// WebCrypto runs outside the isolate, where its CPU and memory limits do not reach and nothing can interrupt it. So
// every operation whose cost the caller chooses is bounded here, before it starts. The arguments came from JSON: they
// hold no getters, and convert to the same numbers here as in WebCrypto.
import { memberOf } from '../protocol/member-of.ts';
import type { SubtleMethod } from '../protocol/subtle.ts';

const HASH_BITS = new Map([
  ['SHA-1', 160],
  ['SHA-256', 256],
  ['SHA-384', 384],
  ['SHA-512', 512],
]);
/** Node offers more, such as Argon2, whose cost is not bounded below. */
const ALGORITHMS = new Set([
  ...HASH_BITS.keys(),
  ...['AES-CBC', 'AES-CTR', 'AES-GCM', 'AES-KW', 'HMAC', 'HKDF', 'PBKDF2'],
  ...['ECDH', 'ECDSA', 'ED25519', 'X25519', 'RSA-OAEP', 'RSA-PSS', 'RSASSA-PKCS1-V1_5'],
]);
const MAX_PBKDF2_ROUNDS = 5_000_000;
const MAX_GENERATED_RSA_BITS = 4096;
const MAX_DERIVED_BITS = 65_536;
const MAX_KEY_BYTES = 16_384;
/** An RSA key of 8,192 bits fits. Its parts could be far longer than its modulus says, so the encoding is measured. */
const MAX_ASYMMETRIC_KEY_BYTES = 5000;
/** An HMAC key without a stated length is as long as its hash's block. */
const LONGEST_DEFAULT_KEY_BITS = 1024;

/** Where each method takes an algorithm. */
const ALGORITHM_PLACES: Record<SubtleMethod, number[]> = {
  decrypt: [0],
  deriveBits: [0],
  deriveKey: [0, 2],
  digest: [0],
  encrypt: [0],
  exportKey: [],
  generateKey: [0],
  importKey: [2],
  sign: [0],
  unwrapKey: [3, 4],
  verify: [0],
  wrapKey: [3],
};

export function nameOf(algorithm: unknown): string {
  const name = memberOf(algorithm, 'name') ?? algorithm;
  if (typeof name !== 'string') throw new TypeError('An algorithm needs a name.');
  return name.toUpperCase();
}

function refuse(message: string): never {
  throw new DOMException(message, 'NotSupportedError');
}

/** Also refuses a negative number, which WebCrypto would wrap around to a huge one. */
function atMost(max: number, value: unknown, what: string): number {
  const number = Number(value ?? 0);
  return number >= 0 && number <= max ? number : refuse(`${what} can be at most ${max} in a connector.`);
}

function checkAlgorithm(algorithm: unknown): void {
  const name = nameOf(algorithm);
  if (!ALGORITHMS.has(name)) refuse(`The algorithm ${name.slice(0, 40)} is not available in a connector.`);
  atMost(MAX_DERIVED_BITS, memberOf(algorithm, 'length'), 'A length in bits');
}

function checkRsaGeneration(algorithm: unknown): void {
  atMost(MAX_GENERATED_RSA_BITS, memberOf(algorithm, 'modulusLength'), "A new RSA key's length in bits");
  const exponent = memberOf(algorithm, 'publicExponent');
  if (exponent instanceof Buffer && !/^0*(?:3|10001)$/.test(exponent.toString('hex'))) {
    refuse("A new RSA key's public exponent must be 3 or 65537.");
  }
}

function checkDerivation(algorithm: unknown, length: unknown): void {
  const bits = atMost(MAX_DERIVED_BITS, length, 'A length in bits');
  if (nameOf(algorithm) !== 'PBKDF2') return;
  const hashBits = HASH_BITS.get(nameOf(memberOf(algorithm, 'hash'))) ?? refuse('PBKDF2 needs SHA-1 or SHA-2.');
  const rounds = Number(memberOf(algorithm, 'iterations') ?? 0) * Math.max(Math.ceil(bits / hashBits), 1);
  atMost(MAX_PBKDF2_ROUNDS, rounds, "PBKDF2's iterations, times the blocks of its output,");
}

export function checkKeySize(type: string, sizeBytes: number): void {
  atMost(type === 'secret' ? MAX_KEY_BYTES : MAX_ASYMMETRIC_KEY_BYTES, sizeBytes, "A key's size in bytes");
}

export function checkBounds(method: SubtleMethod, args: unknown[]): void {
  for (const place of ALGORITHM_PLACES[method]) checkAlgorithm(args[place]);
  const [first, second, third] = args;
  if (method === 'generateKey' && nameOf(first).startsWith('RSA')) checkRsaGeneration(first);
  if (method === 'deriveBits') checkDerivation(first, third);
  if (method === 'deriveKey') checkDerivation(first, memberOf(third, 'length') ?? LONGEST_DEFAULT_KEY_BITS);
  if ((method === 'importKey' || method === 'unwrapKey') && second instanceof Buffer) {
    checkKeySize(first === 'raw' || first === 'jwk' ? 'secret' : 'private', second.length);
  }
}
