// Verifies a JWT of a tenant's own issuer: its signature against the issuer's published keys, then issuer, audience
// and time. Nothing in a token chooses where keys come from.
import type { JWT } from '@fastify/jwt';
import { unavailable, type Log } from '@fusegate/platform';
import type { AccessEntry } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { errors, exportSPKI } from 'jose';
import * as z from 'zod';
import { compileEntries, type Pass } from './agent.ts';
import { JUST_FAILED, type Trust, type TrustedIssuer } from './issuers.ts';

const CLOCK_TOLERANCE_MS = 30_000;
/** No `none` and no HMAC, for which a public key would do as the secret. */
const ALGORITHMS = ['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512', 'ES256', 'ES384', 'ES512', 'EdDSA'] as const;

const label = z
  .string()
  .min(1)
  .max(256)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u);
const tokenSchema = z.object({
  header: z.object({ alg: z.enum(ALGORITHMS), kid: z.string().optional() }),
  payload: z.looseObject({ iss: z.string(), sub: label, exp: z.number() }),
});
type Token = z.infer<typeof tokenSchema>;

export interface JwtDeps {
  jwt: JWT;
  publicUrl: string;
  now: () => number;
  log: Log;
}

function decode({ jwt }: JwtDeps, text: string): Token | undefined {
  try {
    return tokenSchema.safeParse(jwt.decode(text, { complete: true })).data;
  } catch {
    return undefined;
  }
}

async function findPem(
  { log }: JwtDeps,
  { findKey }: TrustedIssuer,
  { header, payload }: Token,
): Promise<string | undefined> {
  try {
    return await exportSPKI(await findKey(header));
  } catch (err) {
    if (err instanceof errors.JWKSNoMatchingKey || err instanceof errors.JWKSMultipleMatchingKeys) return undefined;
    if (err !== JUST_FAILED) log.warn({ err, issuer: payload.iss }, "could not read an issuer's keys");
    throw unavailable("The keys of this JWT's issuer could not be read.", err);
  }
}

/** OAuth gives scopes as one string, with spaces between them. */
function valuesOf(claims: Record<string, unknown>, name: string): unknown[] {
  const value = Object.hasOwn(claims, name) ? claims[name] : [];
  return typeof value === 'string' && (name === 'scope' || name === 'scp') ? value.split(' ') : [value].flat();
}

function fits({ claim, value }: AccessEntry, claims: Record<string, unknown>): boolean {
  return (
    claim === null ||
    valuesOf(claims, claim).some((each) => (typeof each === 'string' ? each : JSON.stringify(each)) === value)
  );
}

function toPass({ serverId, tenantId }: Trust, issuer: TrustedIssuer, claims: Token['payload']): Pass {
  const entries = issuer.entries.filter((entry) => fits(entry, claims));
  const principal = {
    kind: 'jwt',
    // An issuer's name holds no "#", so no two pairs give the same id.
    id: `${claims.iss}#${claims.sub}`,
    name: label.safeParse(claims.name).data ?? claims.sub,
    tenantId,
    email: label.safeParse(claims.email).data,
    groups: valuesOf(claims, 'groups').filter((group) => typeof group === 'string'),
    claims,
  } as const;
  const agent = {
    principal,
    serverId,
    serverKey: `${tenantId}/${serverId}`,
    mayCall: compileEntries(entries),
    limits: [],
  };
  return { agent, endsAtMs: claims.exp * 1000, inUrl: false, isListed: entries.length > 0, dependsOn: [] };
}

/** Nothing for a token that no issuer of this server signed. The reason for a refusal goes only to a genuine one. */
export async function verifyJwt(deps: JwtDeps, trust: Trust, text: string): Promise<Pass | undefined> {
  const token = decode(deps, text);
  // The JWTs that we sign for connectors are no credential, whatever a tenant has listed as an issuer.
  if (!token || token.payload.iss === deps.publicUrl || token.payload.token_use === 'identity') return undefined;
  const issuer = trust.issuers.get(token.payload.iss);
  const key = issuer && (await findPem(deps, issuer, token));
  if (!key) return undefined;

  const audience = issuer.audience ?? `${deps.publicUrl}/mcp/${trust.serverId}`;
  try {
    deps.jwt.verify(text, {
      key,
      algorithms: [token.header.alg],
      allowedAud: audience,
      requiredClaims: ['aud', 'exp'],
      clockTimestamp: deps.now(),
      clockTolerance: CLOCK_TOLERANCE_MS,
    });
  } catch (cause) {
    const code = cause instanceof Error && 'code' in cause ? String(cause.code) : '';
    if (!/_(EXPIRED|INACTIVE|INVALID_CLAIM_\w+|MISSING_REQUIRED_CLAIM)$/.test(code)) return undefined;
    throw new Fault(
      'unauthenticated',
      `This JWT is expired, not yet valid, or not for the audience ${audience}. Get a new one.`,
      { cause },
    );
  }
  return toPass(trust, issuer, token.payload);
}
