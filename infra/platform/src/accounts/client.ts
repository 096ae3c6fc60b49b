// Fusegate as the OAuth client of a server's provider. Every request goes through the egress guard, to an endpoint that
// was fixed when the provider was set, and follows no redirect.
import { Fault, isRecord } from '@fusegate/sdk/contracts';
import * as oidc from 'openid-client';
import type { Egress } from '../egress/egress.ts';
import type { EgressPolicy } from '../egress/policy.ts';
import type { Keyring } from '../keys/keyring.ts';
import { decryptClientSecret, type Provider } from './provider.ts';
import type { Tokens } from './tokens.ts';

/** Far longer than a call waits: to give up on a refresh may be to lose the only refresh token. */
const TIMEOUT_SECONDS = 45;
const MAX_EARLY_MS = 60_000;
/** It must fit a header, and be long enough to be recognised in a response. */
const ACCESS_TOKEN = /^[ -~]{6,16384}$/;
const MAX_RESPONSE_BYTES = 256 * 1024;

export interface ClientDeps {
  egress: Egress;
  keyring: Keyring;
  now: () => number;
}

/**
 * Keeps only what is used of a token response, so that a flaw in the rest, such as an ID token, cannot cost the refresh
 * token beside it. Providers also refuse with status 200, write null for what they leave out, and name their own types.
 */
async function conform(response: Response): Promise<Response> {
  if (response.status >= 500) return response;
  const body: unknown = await response.json().catch(() => undefined);
  const { error, access_token, refresh_token, expires_in, scope } = isRecord(body) ? body : {};
  if (error) return Response.json({ error }, { status: 400 });
  const kept = {
    access_token,
    token_type: 'bearer',
    refresh_token: refresh_token || undefined,
    expires_in: expires_in || undefined,
    scope: [scope].flat().join(' '),
  };
  return Response.json(kept, { status: response.status });
}

export function openClient(
  { egress, keyring }: ClientDeps,
  provider: Provider,
  policy: EgressPolicy,
): oidc.Configuration {
  const { terms } = provider;
  const secret = decryptClientSecret(keyring, provider);
  const withSecret = terms.clientAuthentication === 'basic' ? oidc.ClientSecretBasic : oidc.ClientSecretPost;
  const server = {
    issuer: terms.issuer ?? terms.authorizationUrl,
    authorization_endpoint: terms.authorizationUrl,
    token_endpoint: terms.tokenUrl,
    revocation_endpoint: terms.revocationUrl,
    authorization_response_iss_parameter_supported: terms.namesIssuer,
  };
  const client = new oidc.Configuration(server, terms.clientId, undefined, secret ? withSecret(secret) : oidc.None());
  const fetch = egress.fetchFor(policy, { maxResponseBytes: MAX_RESPONSE_BYTES, timeoutMs: TIMEOUT_SECONDS * 1000 });
  client.timeout = TIMEOUT_SECONDS;
  client[oidc.customFetch] = async (url, init) => {
    // The library's own types for a request are narrower than those of `fetch`, and the same at run time.
    const response = await fetch(url, init as RequestInit);
    return init.body instanceof URLSearchParams && init.body.has('grant_type') ? conform(response) : response;
  };
  // The egress guard decides where `http:` may go.
  oidc.allowInsecureRequests(client);
  return client;
}

/** RFC 8707. It goes with the authorization request and with each token request. */
export function resourceOf({ terms: { resource } }: Provider): Record<string, string> {
  return resource ? { resource } : {};
}

/** `askedAtMs` is from before the request, so that a slow answer cannot make a token seem to last longer. */
export function readTokens(response: oidc.TokenEndpointResponse, askedAtMs: number, previous?: Tokens): Tokens {
  const { access_token: access, refresh_token: refresh = previous?.refresh, expires_in: seconds } = response;
  if (!ACCESS_TOKEN.test(access)) throw new Fault('egress_failed', 'The access token cannot be sent in a header.');
  const tokens = { access, refresh, former: access === previous?.access ? previous.former : previous?.access };
  if (!seconds) return tokens;
  const expiresAtMs = askedAtMs + seconds * 1000;
  const earlyMs = refresh ? Math.min(MAX_EARLY_MS, (seconds * 1000) / 4) : 0;
  return { ...tokens, expiresAtMs, refreshAtMs: expiresAtMs - earlyMs };
}

/** Fit for a page and the audit log. Of what a provider wrote it holds only an error's code, as the rest can quote a token. */
export function reasonOf(error: unknown): string {
  if (error instanceof oidc.ResponseBodyError || error instanceof oidc.AuthorizationResponseError) {
    return /^[a-z_]{1,40}$/.test(error.error) ? error.error : 'an unknown error';
  }
  if (error instanceof oidc.WWWAuthenticateChallengeError) return 'invalid_client';
  if (error instanceof Fault) return error.message.replace(/\.$/, '');
  if (!(error instanceof oidc.ClientError)) return 'an unexpected answer';
  if (error.cause instanceof Response) return `HTTP ${error.cause.status}`;
  if (error.cause instanceof Fault) return reasonOf(error.cause);
  return error.code === 'OAUTH_INVALID_RESPONSE' && error.cause instanceof Error ? error.cause.message : error.message;
}

/** Does nothing where the provider has no endpoint for it. Revoking a refresh token need not end its access tokens. */
export async function revokeTokens(client: oidc.Configuration, { access, refresh }: Tokens): Promise<void> {
  if (!client.serverMetadata().revocation_endpoint) return;
  if (!refresh) return oidc.tokenRevocation(client, access, { token_type_hint: 'access_token' });
  await oidc.tokenRevocation(client, refresh, { token_type_hint: 'refresh_token' });
  // Others refuse this one, since it has just ended with its grant.
  await oidc.tokenRevocation(client, access, { token_type_hint: 'access_token' }).catch(() => {});
}
