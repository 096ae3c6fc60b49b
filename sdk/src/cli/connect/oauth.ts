// Signs in as a native app does (RFC 8252): the person's own browser, PKCE, and a loopback port for the answer.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import * as oauth from 'oauth4webapi';
import * as z from 'zod';
import { Fault } from '../../contracts/fault.ts';
import { printable, type Shell } from '../shell.ts';

export const SIGN_IN_MS = 10 * 60_000;
export const CLIENT = { client_id: 'mcpfusion' };
const OPENERS: Record<string, string[]> = { darwin: ['open'], win32: ['rundll32', 'url.dll,FileProtocolHandler'] };

export const tokensSchema = z.object({ issuer: z.string(), accessToken: z.string(), refreshToken: z.string() });
export type Tokens = z.infer<typeof tokensSchema>;

/** An `https:` server cannot send its sign-in to an `http:` one. */
export function optionsFor(url: URL): oauth.TokenEndpointRequestOptions {
  return {
    [oauth.allowInsecureRequests]: url.protocol === 'http:',
    signal: () => AbortSignal.timeout(15_000),
    additionalParameters: { resource: url.href },
  };
}

async function discover(url: URL): Promise<oauth.AuthorizationServer> {
  const { signal, [oauth.allowInsecureRequests]: insecure } = optionsFor(url);
  const options = { signal, [oauth.allowInsecureRequests]: insecure };
  // The admin API lies directly beneath its issuer. A server's URL has to be asked.
  const named =
    /^(.*)\/api\/v1$/.exec(url.href)?.[1] ??
    (await oauth.processResourceDiscoveryResponse(url, await oauth.resourceDiscoveryRequest(url, options)))
      .authorization_servers?.[0];
  const issuer = new URL(named ?? url.origin);
  return oauth.processDiscoveryResponse(
    issuer,
    await oauth.discoveryRequest(issuer, { ...options, algorithm: 'oauth2' }),
  );
}

export function toTokens({ issuer }: oauth.AuthorizationServer, answer: oauth.TokenEndpointResponse): Tokens {
  return tokensSchema.parse({ issuer, accessToken: answer.access_token, refreshToken: answer.refresh_token });
}

export function openBrowser({ env }: Shell, url: URL): void {
  // The server chose this URL, and an opener would run whatever another scheme names.
  if (!['https:', 'http:'].includes(url.protocol)) throw new Error('its sign-in page is not a web page');
  console.error(printable(`Sign in with your browser. If it does not open, go to:\n${url.href}`));
  const [command = 'xdg-open', ...args] = env.BROWSER ? [env.BROWSER] : (OPENERS[process.platform] ?? []);
  // Where there is no opener, the printed URL serves.
  spawn(command, [...args, url.href], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}

export async function signInByBrowser(shell: Shell, url: URL, server: oauth.AuthorizationServer): Promise<Tokens> {
  const state = oauth.generateRandomState();
  const verifier = oauth.generateRandomCodeVerifier();
  const listener = createServer((request, response) => {
    const query = new URLSearchParams(request.url?.split('?')[1]);
    if (query.get('state') !== state) return void response.writeHead(404).end();
    const text = query.has('code') ? 'mcpfusion is connected. You can close this page.' : 'Nothing was connected.';
    response
      .writeHead(200, { 'content-type': 'text/plain', connection: 'close' })
      .end(text, () => listener.emit('answer', query));
  });
  try {
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    // A TCP listener's address is never a string.
    const redirectUri = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/callback`;
    const page = new URL(server.authorization_endpoint ?? '');
    page.search = new URLSearchParams({
      ...CLIENT,
      response_type: 'code',
      redirect_uri: redirectUri,
      resource: url.href,
      state,
      code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
    }).toString();
    openBrowser(shell, page);
    const [query] = await once(listener, 'answer', { signal: AbortSignal.timeout(SIGN_IN_MS) });
    const answer = oauth.validateAuthResponse(server, CLIENT, query, state);
    const response = await oauth.authorizationCodeGrantRequest(
      server,
      CLIENT,
      oauth.None(),
      answer,
      redirectUri,
      verifier,
      optionsFor(url),
    );
    return toTokens(server, await oauth.processAuthorizationCodeResponse(server, CLIENT, response));
  } finally {
    listener.close().closeAllConnections();
  }
}

/** Nothing when the connection has ended. Any other failure may pass, and is no reason to open a browser. */
async function refresh(
  url: URL,
  server: oauth.AuthorizationServer,
  { refreshToken }: Tokens,
): Promise<Tokens | undefined> {
  try {
    const response = await oauth.refreshTokenGrantRequest(server, CLIENT, oauth.None(), refreshToken, optionsFor(url));
    return toTokens(server, await oauth.processRefreshTokenResponse(server, CLIENT, response));
  } catch (error) {
    if (error instanceof oauth.ResponseBodyError && error.error === 'invalid_grant') return undefined;
    throw error;
  }
}

export function reasonOf(error: unknown): string {
  if (error instanceof oauth.AuthorizationResponseError || error instanceof oauth.ResponseBodyError) {
    return error.error_description ?? error.error;
  }
  return [error, error instanceof Error && error.cause].findLast((each) => each instanceof Error)?.message ?? 'unknown';
}

export async function renewTokens(
  url: URL,
  saved: Tokens | undefined,
  signIn: (server: oauth.AuthorizationServer) => Promise<Tokens>,
): Promise<Tokens> {
  try {
    const server = await discover(url);
    // A refresh token goes only to the server that issued it.
    const refreshed = saved?.issuer === server.issuer ? await refresh(url, server, saved) : undefined;
    return refreshed ?? (await signIn(server));
  } catch (cause) {
    throw new Fault('unauthenticated', `Could not sign in to ${url.href}: ${reasonOf(cause)}.`, { cause });
  }
}

export async function revokeTokens(url: URL, { issuer, refreshToken }: Tokens): Promise<void> {
  try {
    const server = await discover(url);
    if (server.issuer !== issuer) return;
    const response = await oauth.revocationRequest(server, CLIENT, oauth.None(), refreshToken, optionsFor(url));
    await oauth.processRevocationResponse(response);
  } catch (cause) {
    throw new Fault('unavailable', `Could not sign out of ${url.href}: ${reasonOf(cause)}. Try again.`, { cause });
  }
}
