// A person's round trip to a server's provider. What it needs on the way back travels in an encrypted cookie that opens
// only for the session that began it, so any node can finish it, and no other person or browser can.
import { randomUUIDv7 } from 'node:crypto';
import {
  announceEnd,
  encryptTokens,
  noticeOf,
  openClient,
  readTokens,
  reasonOf,
  resourceOf,
  type Provider,
} from '@fusegate/platform/accounts';
import type { EgressPolicy } from '@fusegate/platform/egress';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyReply } from 'fastify';
import * as oidc from 'openid-client';
import * as z from 'zod';
import { lockMembership } from '../access/membership.ts';
import { asAuthor, recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { describeCookie, readSealedCookie, setSealedCookie } from '../people/cookies.ts';
import { holdSession, type SignedIn } from '../people/sessions.ts';
import { scopesSchema } from './api/shapes.ts';
import { redirectUriOf } from './terms.ts';

const TRIP_MS = 10 * 60_000;

const tripSchema = z.object({ providerId: z.uuid(), state: z.string(), verifier: z.string(), expiresAtMs: z.number() });
type Trip = z.infer<typeof tripSchema>;

/** A member who is signed in as their tenant requires, and the provider of one of its servers. */
export interface Connecting {
  signedIn: SignedIn;
  provider: Provider;
  policy: EgressPolicy;
}

function cookieOf({ signedIn, provider }: Connecting): { purpose: string; boundTo: string } {
  return { purpose: `account_${provider.serverId}`, boundTo: `${signedIn.person.id} ${signedIn.sessionDigest}` };
}

/** The URL to send the browser to. */
export async function beginTrip(deps: Deps, reply: FastifyReply, connecting: Connecting): Promise<string> {
  const { provider, policy } = connecting;
  const { scopes, parameters } = provider.terms;
  const trip: Trip = {
    providerId: provider.id,
    state: oidc.randomState(),
    verifier: oidc.randomPKCECodeVerifier(),
    expiresAtMs: deps.now() + TRIP_MS,
  };
  setSealedCookie(deps, reply, { ...cookieOf(connecting), value: JSON.stringify(trip), maxAge: TRIP_MS / 1000 });
  return oidc.buildAuthorizationUrl(openClient(deps, provider, policy), {
    // Without it, an OpenID provider ignores that scope (OpenID Connect Core, section 11).
    ...(scopes.includes('offline_access') && { prompt: 'consent' }),
    ...parameters,
    ...(scopes.length > 0 && { scope: scopes.join(' ') }),
    ...resourceOf(provider),
    redirect_uri: redirectUriOf(deps, provider.serverId),
    state: trip.state,
    code_challenge: await oidc.calculatePKCECodeChallenge(trip.verifier),
    code_challenge_method: 'S256',
  }).href;
}

function takeTrip(deps: Deps, reply: FastifyReply, connecting: Connecting, state: string | null): Trip {
  const cookie = cookieOf(connecting);
  const opened = readSealedCookie(deps, reply.request, cookie);
  const trip = opened ? tripSchema.parse(JSON.parse(opened)) : undefined;
  if (!trip || trip.state !== state || trip.expiresAtMs <= deps.now()) {
    throw new Fault('bad_request', 'it took too long, or began in another browser');
  }
  const { name, options } = describeCookie(deps, cookie.purpose);
  reply.clearCookie(name, options);
  if (trip.providerId !== connecting.provider.id)
    throw new Fault('conflict', 'an admin changed the provider meanwhile');
  return trip;
}

async function redeem(deps: Deps, reply: FastifyReply, connecting: Connecting): Promise<oidc.TokenEndpointResponse> {
  const { provider, policy } = connecting;
  const url = new URL(redirectUriOf(deps, provider.serverId));
  url.search = new URL(reply.request.url, url).search;
  const { state, verifier } = takeTrip(deps, reply, connecting, url.searchParams.get('state'));
  // With no issuer to compare it to, the server's own redirect URI is the defence against a mix-up.
  if (!provider.terms.issuer) url.searchParams.delete('iss');
  const checks = { expectedState: state, pkceCodeVerifier: verifier };
  return oidc.authorizationCodeGrant(openClient(deps, provider, policy), url, checks, resourceOf(provider));
}

/** An account that this replaces is not revoked: at many providers, that would end the new one with it. */
export async function finishTrip(deps: Deps, reply: FastifyReply, connecting: Connecting): Promise<void> {
  const { signedIn, provider } = connecting;
  const { id: providerId, tenantId, serverId } = provider;
  const personId = signedIn.person.id;
  const scope = { actor: asAuthor(signedIn.person), tenantId, serverId };
  const owner = { id: randomUUIDv7(), tenantId, serverId, providerId, personId };
  const askedAtMs = deps.now();
  let granted: { tokens: Uint8Array<ArrayBuffer>; scopes: string[] };
  try {
    const response = await redeem(deps, reply, connecting);
    granted = {
      tokens: encryptTokens(deps.keyring, owner, readTokens(response, askedAtMs)),
      scopes: scopesSchema.catch(provider.terms.scopes).parse(response.scope?.match(/[^\s,]+/g)),
    };
  } catch (error) {
    const reason = reasonOf(error);
    await deps.db.asTenant(tenantId, (tx) =>
      recordChange(tx, scope, { type: 'account.connect_failed', personId, reason }),
    );
    throw new Fault('bad_request', `Your ${provider.name} account was not connected: ${reason}.`);
  }

  const replaced = await deps.db.unscoped.$transaction(async (tx) => {
    await lockMembership(tx, tenantId);
    await holdSession(tx, signedIn);
    const isMember = (await tx.member.count({ where: { tenantId, personId } })) > 0;
    if (!isMember || (await tx.accountProvider.count({ where: { id: providerId } })) === 0) {
      throw new Fault('conflict', 'Your access or the provider has just changed, so nothing was connected.');
    }
    const earlier = await tx.account.findFirst({ where: { serverId, personId } });
    await tx.account.deleteMany({ where: { serverId, personId } });
    await tx.account.create({ data: { ...owner, ...granted } });
    const event = {
      accountId: owner.id,
      personId,
      provider: provider.name,
      scopes: granted.scopes,
      replaced: earlier !== null,
    };
    await recordChange(tx, scope, { type: 'account.connected', ...event });
    return earlier;
  });
  await (replaced ? announceEnd(deps.notices, replaced) : deps.notices.announce(noticeOf(owner)));
}
