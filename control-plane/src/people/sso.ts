// The browser's round trip to an OpenID Connect provider. What it needs on the way back travels in an encrypted
// cookie, so any node can finish it, and only in the browser that began it.
import type { IdentityProvider } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyReply } from 'fastify';
import * as oidc from 'openid-client';
import * as z from 'zod';
import { notFound } from '../access/guard.ts';
import { INSTALLATION } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { fetchAsInstallation } from '../oauth/fetch.ts';
import { pageUrl } from '../pages/urls.ts';
import { describeCookie, readSealedCookie, setSealedCookie } from './cookies.ts';

const TRIP_MS = 10 * 60_000;
const YEAR_SECONDS = 365 * 86_400;

const tripSchema = z.object({
  providerId: z.uuid(),
  state: z.string(),
  nonce: z.string(),
  verifier: z.string(),
  expiresAtMs: z.number(),
  next: z.string(),
  /** The person who asked to add this provider to their account. */
  linkTo: z.uuid().optional(),
});
type Trip = z.infer<typeof tripSchema>;

export function secretPlaceOf(providerId: string): Parameters<Deps['keyring']['encrypt']>[0] {
  return { tenantId: INSTALLATION, serverId: providerId, name: 'client secret' };
}

/**
 * Each issuer has its own. At a shared one, a provider could send its visitor on to another, and be handed the code
 * that comes back (RFC 9700, section 4.4). It follows from the issuer, as it is registered there before we know of it.
 */
export function redirectUriOf(deps: Deps, { issuer }: IdentityProvider): string {
  const { host, pathname } = new URL(issuer);
  return pageUrl(deps, `sso/callback/${host}${pathname.replace(/\/$/, '')}`);
}

function providerFailed({ log }: Deps, name: string, err: unknown): Fault {
  // Only the messages: the error's other fields can hold tokens.
  const reason = [err, err instanceof Error && err.cause].findLast((each) => each instanceof Error)?.message;
  const code = err instanceof Error && 'error' in err ? err.error : undefined;
  log.warn({ provider: name, reason, code }, 'single sign-on failed');
  return new Fault(
    'bad_request',
    `Signing in with ${name} did not succeed. Try again; the operator's log has the cause.`,
  );
}

export function discover(
  deps: Deps,
  { issuer, clientId, secret }: { issuer: string; clientId: string; secret: string },
): Promise<oidc.Configuration> {
  // Basic is the default of the specification, but providers disagree on how its parts are escaped.
  const authenticate: oidc.ClientAuth = (server, ...rest) => {
    const takesPost = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    return (takesPost ? oidc.ClientSecretPost : oidc.ClientSecretBasic)(secret)(server, ...rest);
  };
  const fetch = fetchAsInstallation(deps);
  return oidc.discovery(new URL(issuer), clientId, undefined, authenticate, {
    // The library's own types for a request are narrower than those of `fetch`, and the same at run time.
    [oidc.customFetch]: (url, init) => fetch(url, init as RequestInit),
    // The egress guard decides where `http:` may go.
    execute: [oidc.allowInsecureRequests, oidc.enableNonRepudiationChecks],
  });
}

async function openProvider(deps: Deps, id: string): Promise<[IdentityProvider, oidc.Configuration]> {
  const provider = await deps.db.unscoped.identityProvider.findUnique({ where: { id } });
  if (!provider) throw notFound('identity provider');
  const secret = deps.keyring.decrypt(secretPlaceOf(provider.id), provider.clientSecret);
  try {
    return [provider, await discover(deps, { ...provider, secret })];
  } catch (error) {
    throw providerFailed(deps, provider.name, error);
  }
}

/** The URL to send the browser to. */
export async function beginTrip(
  deps: Deps,
  reply: FastifyReply,
  asked: Pick<Trip, 'providerId' | 'next' | 'linkTo'> & { maxAgeSeconds?: number | null },
): Promise<string> {
  const [provider, config] = await openProvider(deps, asked.providerId);
  const trip: Trip = {
    ...asked,
    state: oidc.randomState(),
    nonce: oidc.randomNonce(),
    verifier: oidc.randomPKCECodeVerifier(),
    expiresAtMs: deps.now() + TRIP_MS,
  };
  setSealedCookie(deps, reply, { purpose: 'sso', value: JSON.stringify(trip), maxAge: TRIP_MS / 1000 });
  return oidc.buildAuthorizationUrl(config, {
    redirect_uri: redirectUriOf(deps, provider),
    scope: provider.scopes.join(' '),
    state: trip.state,
    nonce: trip.nonce,
    code_challenge: await oidc.calculatePKCECodeChallenge(trip.verifier),
    code_challenge_method: 'S256',
    // Always sent, since it is what obliges the provider to say when the person really signed in.
    max_age: String(asked.maxAgeSeconds ?? YEAR_SECONDS),
  }).href;
}

function takeTrip(deps: Deps, reply: FastifyReply): Trip {
  const { name, options } = describeCookie(deps, 'sso');
  reply.clearCookie(name, options);
  const opened = readSealedCookie(deps, reply.request, { purpose: 'sso' });
  const trip = opened && tripSchema.parse(JSON.parse(opened));
  if (trip && trip.expiresAtMs > deps.now()) return trip;
  throw new Fault('bad_request', 'This sign-in took too long, or began in another browser. Start again.');
}

export interface Vouched {
  provider: IdentityProvider;
  trip: Trip;
  claims: { sub: string; auth_time?: number; [claim: string]: unknown };
}

export async function finishTrip(deps: Deps, reply: FastifyReply): Promise<Vouched> {
  const trip = takeTrip(deps, reply);
  const [provider, config] = await openProvider(deps, trip.providerId);
  const url = new URL(deps.publicUrl + reply.request.url);
  try {
    if (url.origin + url.pathname !== redirectUriOf(deps, provider)) throw new Error('another provider answered');
    const tokens = await oidc.authorizationCodeGrant(config, url, {
      expectedState: trip.state,
      expectedNonce: trip.nonce,
      pkceCodeVerifier: trip.verifier,
    });
    const claims = tokens.claims();
    if (!claims) throw new Error('the provider sent no ID token');
    // Some providers keep the address or the groups out of the ID token.
    const isComplete = 'email' in claims && provider.groupsClaim in claims;
    const canAsk = !isComplete && config.serverMetadata().userinfo_endpoint;
    const more = canAsk ? await oidc.fetchUserInfo(config, tokens.access_token, claims.sub) : {};
    return { provider, trip, claims: { ...more, ...claims } };
  } catch (error) {
    throw providerFailed(deps, provider.name, error);
  }
}
