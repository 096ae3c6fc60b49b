// Every key is derived from a master key for one purpose. Two master keys share nothing, so one that leaks says
// nothing of what is written or signed under the next.
import {
  createECDH,
  createPrivateKey,
  createPublicKey,
  createSecretKey,
  hash,
  hkdfSync,
  sign,
  type KeyObject,
} from 'node:crypto';

/** The PKCS #8 header of an Ed25519 private key (RFC 8410, section 7), which its 32-byte seed follows. */
const ED25519_PKCS8_HEADER = Buffer.from('302e020100300506032b657004220420', 'hex');

export interface CheckpointKey {
  /** The first 16 hex digits of the SHA-256 of its public half, in DER. */
  id: string;
  publicKeyPem: string;
  sign(text: string): string;
}

export interface MasterKey {
  /** Safe to store: it tells whether a later start has the same key. */
  check: string;
  /** Safe to print. */
  id: string;
  secretsKey: KeyObject;
  argumentsKey: KeyObject;
  identityKey: KeyObject;
  checkpointKey(salt: string): CheckpointKey;
}

function toP256Key(scalar: Buffer): KeyObject {
  const pair = createECDH('prime256v1');
  pair.setPrivateKey(scalar);
  // An uncompressed point is one marker byte and then its two coordinates.
  const point = pair.getPublicKey();
  const [d, x, y] = [scalar, point.subarray(1, 33), point.subarray(33)].map((bytes) => bytes.toString('base64url'));
  return createPrivateKey({ format: 'jwk', key: { kty: 'EC', crv: 'P-256', d, x, y } });
}

function toCheckpointKey(seed: Buffer): CheckpointKey {
  const key = createPrivateKey({ key: Buffer.concat([ED25519_PKCS8_HEADER, seed]), format: 'der', type: 'pkcs8' });
  const publicKey = createPublicKey(key);
  return {
    id: hash('sha256', publicKey.export({ format: 'der', type: 'spki' })).slice(0, 16),
    publicKeyPem: publicKey.export({ format: 'pem', type: 'spki' }),
    sign: (text) => sign(null, Buffer.from(text), key).toString('base64'),
  };
}

export function keyIdOf(check: string): string {
  return check.slice(0, 16);
}

export function deriveKeys(masterKey: Uint8Array): MasterKey {
  const derive = (purpose: string, salt = ''): Buffer =>
    Buffer.from(hkdfSync('sha256', masterKey, salt, `fusegate ${purpose}`, 32));
  const check = derive('check').toString('hex');
  return {
    check,
    id: keyIdOf(check),
    secretsKey: createSecretKey(derive('secrets')),
    argumentsKey: createSecretKey(derive('arguments')),
    identityKey: toP256Key(derive('identity')),
    checkpointKey: (salt) => toCheckpointKey(derive('checkpoints', salt)),
  };
}
