// What connectors import as `@mcpfusion/jwt`.
import { createRemoteJWKSet, errors, importSPKI, jwtVerify, type JWTVerifyGetKey } from 'jose';
import type { Principal } from '../contracts/connector.ts';
import { defineMiddleware, type Derivation } from '../middleware/middleware.ts';
import { ToolError } from '../response/tool-error.ts';
import type { BaseContext } from '../tool/context.ts';
import { bearerToken, gatewayPrincipal } from './caller.ts';
import { parseEndpoint } from './endpoint.ts';

const MIN_SECRET_BYTES = 32;

/** A token's verified claims. */
export interface JwtClaims {
  sub: string;
  [claim: string]: unknown;
}

/** Where the key comes from. An issuer that publishes its keys signs for others too, so it needs an audience. */
export type JwtKey =
  | { jwksUri: string; issuer: string | string[]; audience: string | string[] }
  | { publicKey: string; algorithm: string; issuer?: string | string[]; audience: string | string[] }
  | { secret: string | (() => string); issuer?: string | string[]; audience?: string | string[] };

/** The options of {@link requireJwt}. */
export type JwtOptions = JwtKey & {
  /** Claims that must be there, besides `sub` and `exp`. */
  requiredClaims?: string[];
  /** All of them must be in the token's `scope` or `scp`. */
  scopes?: string[];
  /** In seconds. 30 unless set. */
  clockTolerance?: number;
  /** The bearer token of `Authorization` unless set. */
  extractToken?: (ctx: BaseContext) => string | undefined;
};

function encodeSecret(secret: string): Uint8Array {
  const bytes = new TextEncoder().encode(secret);
  if (bytes.length >= MIN_SECRET_BYTES) return bytes;
  throw new RangeError(`The secret of requireJwt() must have ${MIN_SECRET_BYTES} bytes or more.`);
}

function chooseKey(options: JwtKey): { getKey: JWTVerifyGetKey; algorithms?: string[] } {
  if ('secret' in options) {
    const { secret } = options;
    if (typeof secret !== 'function') encodeSecret(secret);
    return {
      getKey: () => encodeSecret(typeof secret === 'function' ? secret() : secret),
      algorithms: ['HS256', 'HS384', 'HS512'],
    };
  }
  if ('publicKey' in options && options.algorithm && options.audience) {
    let key: ReturnType<typeof importSPKI> | undefined;
    return {
      getKey: () => (key ??= importSPKI(options.publicKey.trim(), options.algorithm)),
      algorithms: [options.algorithm],
    };
  }
  if ('jwksUri' in options && options.issuer && options.audience) {
    return { getKey: createRemoteJWKSet(parseEndpoint(options.jwksUri)) };
  }
  throw new TypeError(
    'requireJwt() takes { jwksUri, issuer, audience }, { publicKey, algorithm, audience } or { secret }.',
  );
}

function unauthorized(message: string): ToolError {
  return new ToolError('UNAUTHORIZED', message).suggest('Ask the user to sign in. The same call will fail again.');
}

/** Failures that are the token's. Any other, such as unreachable keys, is the server's and is reported as such. */
const TOKEN_FAULTS = [
  errors.JWTInvalid,
  errors.JWSInvalid,
  errors.JWTClaimValidationFailed,
  errors.JWSSignatureVerificationFailed,
  errors.JWKSNoMatchingKey,
  errors.JWKSMultipleMatchingKeys,
  errors.JOSEAlgNotAllowed,
  errors.JOSENotSupported,
];

function explain(error: unknown): never {
  if (error instanceof errors.JWTExpired) throw unauthorized('The token has expired.');
  if (TOKEN_FAULTS.some((fault) => error instanceof fault))
    throw unauthorized('The token is not valid for this server.');
  throw error;
}

/** A tenant may trust several issuers. Only the one that the author named may speak for a subject or a scope. */
function claimsOf({ id, claims }: Principal, issuer: JwtKey['issuer']): Record<string, unknown> {
  const isNamedIssuer = typeof claims?.iss === 'string' && [issuer].flat().includes(claims.iss);
  return isNamedIssuer ? claims : { sub: id };
}

function scopesOf({ scope, scp }: Record<string, unknown>): unknown[] {
  return [scope, scp].flatMap((granted) => (typeof granted === 'string' ? granted.split(' ') : granted));
}

/** Refuses a call without a valid JWT, and adds its claims as `ctx.jwt`. On the platform, the gateway's principal will do. */
export function requireJwt(options: JwtOptions): Derivation<BaseContext, { jwt: JwtClaims }> {
  const {
    issuer,
    audience,
    requiredClaims = [],
    scopes = [],
    clockTolerance = 30,
    extractToken = bearerToken,
  } = options;
  // An unset environment variable must not turn its check off.
  for (const name of ['issuer', 'audience'] as const) {
    if (name in options && !options[name]?.length) throw new TypeError(`The "${name}" of requireJwt() is empty.`);
  }
  const { getKey, algorithms } = chooseKey(options);

  async function verify(token: string | undefined): Promise<Record<string, unknown>> {
    if (!token) throw unauthorized('This tool needs a bearer token.');
    const checks = { issuer, audience, algorithms, clockTolerance, requiredClaims: ['exp'] };
    return (await jwtVerify(token, getKey, checks).catch(explain)).payload;
  }

  return defineMiddleware('requireJwt', async (ctx: BaseContext) => {
    const principal = gatewayPrincipal(ctx);
    const claims = principal ? claimsOf(principal, issuer) : await verify(extractToken(ctx));
    const { sub } = claims;
    if (typeof sub !== 'string' || sub === '') throw unauthorized('The token names no subject.');
    const granted = scopesOf(claims);
    const missing = [
      ...requiredClaims
        .filter((name) => !Object.hasOwn(claims, name) || claims[name] === null)
        .map((name) => `the claim ${name}`),
      ...scopes.filter((scope) => !granted.includes(scope)).map((scope) => `the scope ${scope}`),
    ];
    if (missing.length > 0) throw new ToolError('FORBIDDEN', `The caller lacks ${missing.join(' and ')}.`);
    return { jwt: { ...claims, sub } };
  });
}
