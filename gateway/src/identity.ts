// Tells a connector and its backends who is calling, without handing over the caller's own credential. A token is
// good for one server only, and is no credential at the gateway.
import { createPublicKey, hash, type KeyObject } from 'node:crypto';
import type { Keyring } from '@fusegate/platform';
import type { Principal } from '@fusegate/sdk/contracts';
import { SignJWT, type JSONWebKeySet, type JWK } from 'jose';
import { LRUCache } from 'lru-cache';

export const JWKS_PATH = '/.well-known/jwks.json';
export const REUSE_MS = 60_000;
/** Allows for a backend whose clock is ahead. */
const MARGIN_MS = 60_000;
const MAX_CACHED_CHARS = 32 * 1024 * 1024;
const ALGORITHM = 'ES256';

type CallHeaders = { authorization: string };

interface Audience {
  id: string;
  timeoutMs: number;
}

export interface Identity {
  readonly jwks: JSONWebKeySet;
  /** A call's `headers`, with a token that outlasts the call. A promise only while that token is being signed. */
  headersFor(principal: Principal, server: Audience): CallHeaders | Promise<CallHeaders>;
}

interface Signed {
  signer: KeyObject;
  principal: Principal;
  timeoutMs: number;
  atMs: number;
  headers: CallHeaders | Promise<CallHeaders>;
}

function claimsOf({ id, kind, name, tenantId, email, groups }: Principal): Record<string, unknown> {
  return { sub: id, kind, name, tenant_id: tenantId, email, groups, token_use: 'identity' };
}

function haveSameClaims(a: Principal, b: Principal): boolean {
  return a === b || JSON.stringify(claimsOf(a)) === JSON.stringify(claimsOf(b));
}

const publicKeys = new WeakMap<KeyObject, JWK>();

/** Its id is its thumbprint (RFC 7638). */
function publicKeyOf(key: KeyObject): JWK {
  const known = publicKeys.get(key);
  if (known) return known;
  const { crv, kty, x, y } = createPublicKey(key).export({ format: 'jwk' });
  const kid = hash('sha256', JSON.stringify({ crv, kty, x, y }), 'base64url');
  const jwk = { crv, kty, x, y, kid, alg: ALGORITHM, use: 'sig' };
  publicKeys.set(key, jwk);
  return jwk;
}

export function createIdentity(deps: { keyring: Keyring; publicUrl: string; now: () => number }): Identity {
  const { keyring, publicUrl, now } = deps;
  const cache = new LRUCache<string, Signed>({
    max: 50_000,
    // A tenant's own issuer decides how large its principals are.
    maxSize: MAX_CACHED_CHARS,
    sizeCalculation: ({ principal }) => JSON.stringify(principal).length,
  });

  async function sign(principal: Principal, server: Audience, nowMs: number): Promise<CallHeaders> {
    const token = await new SignJWT(claimsOf(principal))
      .setProtectedHeader({ alg: ALGORITHM, typ: 'JWT', kid: publicKeyOf(keyring.identityKey).kid })
      .setIssuer(publicUrl)
      .setAudience(`${publicUrl}/mcp/${server.id}`)
      .setIssuedAt(new Date(nowMs))
      .setExpirationTime(new Date(nowMs + REUSE_MS + server.timeoutMs + MARGIN_MS))
      .sign(keyring.identityKey);
    return { authorization: `Bearer ${token}` };
  }

  return {
    get jwks() {
      return { keys: keyring.identityKeys.map(publicKeyOf) };
    },

    headersFor(principal, server) {
      const key = server.id + principal.id;
      const nowMs = now();
      const known = cache.get(key);
      const signer = keyring.identityKey;
      const isFresh = known?.signer === signer && known.timeoutMs === server.timeoutMs && nowMs - known.atMs < REUSE_MS;
      if (isFresh && haveSameClaims(known.principal, principal)) {
        known.principal = principal;
        return known.headers;
      }
      const signing = sign(principal, server, nowMs);
      const signed: Signed = { signer, principal, timeoutMs: server.timeoutMs, atMs: nowMs, headers: signing };
      cache.set(key, signed);
      signing.then(
        (headers) => (signed.headers = headers),
        () => cache.delete(key),
      );
      return signing;
    },
  };
}
