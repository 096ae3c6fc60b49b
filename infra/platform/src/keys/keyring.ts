// Every key is derived from the master key for one purpose, so none is ever stored in the database.
import {
  createCipheriv,
  createDecipheriv,
  createECDH,
  createHmac,
  createPrivateKey,
  createPublicKey,
  createSecretKey,
  hash,
  hkdfSync,
  randomBytes,
  sign,
  type KeyObject,
} from 'node:crypto';

const CIPHERTEXT_VERSION = 1;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
/** The PKCS #8 header of an Ed25519 private key (RFC 8410, section 7), which its 32-byte seed follows. */
const ED25519_PKCS8_HEADER = Buffer.from('302e020100300506032b657004220420', 'hex');

/** A ciphertext opens only in the place it was made for, so one copied to another row is useless. */
export interface SecretPlace {
  tenantId: string;
  serverId: string;
  name: string;
}

/** The name under which a server's private key is encrypted. No secret can have it. */
export const CLIENT_KEY_NAME = 'client certificate';

interface CheckpointKey {
  /** The first 16 hex digits of the SHA-256 of its public half, in DER. */
  id: string;
  publicKeyPem: string;
  sign(text: string): string;
}

export interface Keyring {
  /** Safe to store: it tells whether a later start has the same master key. */
  check: string;
  /** Signs the tokens that tell a connector who is calling. P-256, which every JWT library verifies. */
  identityKey: KeyObject;
  encrypt(place: SecretPlace, value: string): Uint8Array<ArrayBuffer>;
  decrypt(place: SecretPlace, ciphertext: Uint8Array): string;
  /** Keyed, since a plain hash of a short argument can be guessed. Equal only within one tenant. */
  digestArguments(tenantId: string, json: string): string;
  /** Each salt gives another key. */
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

export function createKeyring(masterKey: Uint8Array): Keyring {
  const derive = (purpose: string, salt = ''): Buffer =>
    Buffer.from(hkdfSync('sha256', masterKey, salt, `fusegate ${purpose}`, 32));
  const secretsKey = createSecretKey(derive('secrets'));
  const argumentsKey = createSecretKey(derive('arguments'));
  const bind = ({ tenantId, serverId, name }: SecretPlace): Buffer => Buffer.from(`${tenantId}/${serverId}/${name}`);

  return {
    check: derive('check').toString('hex'),
    identityKey: toP256Key(derive('identity')),

    encrypt(place, value) {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv('aes-256-gcm', secretsKey, nonce).setAAD(bind(place));
      const body = [cipher.update(value, 'utf8'), cipher.final(), cipher.getAuthTag()];
      return Buffer.concat([Buffer.of(CIPHERTEXT_VERSION), nonce, ...body]);
    },

    decrypt(place, ciphertext) {
      const nonce = ciphertext.subarray(1, 1 + NONCE_BYTES);
      const decipher = createDecipheriv('aes-256-gcm', secretsKey, nonce, { authTagLength: TAG_BYTES });
      decipher.setAAD(bind(place)).setAuthTag(ciphertext.subarray(-TAG_BYTES));
      const body = ciphertext.subarray(1 + NONCE_BYTES, -TAG_BYTES);
      return Buffer.concat([decipher.update(body), decipher.final()]).toString();
    },

    // By OpenSSL's first name for SHA-256, which it finds a third sooner than the alias.
    digestArguments: (tenantId, json) =>
      createHmac('SHA2-256', argumentsKey)
        .update(tenantId + json)
        .digest('base64url'),

    checkpointKey: (salt) => toCheckpointKey(derive('checkpoints', salt)),
  };
}
