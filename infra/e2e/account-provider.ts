// A service's OAuth provider, on loopback. Its sign-in page asks only for a user name, and each refresh token works once.
import { generateKeyPairSync } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { connectUrlOf } from '@fusegate/platform/accounts';
import { Provider, type AccessToken } from 'oidc-provider';
import { bodyOf, send } from './http.ts';
import { listenOnLoopback, startBackend } from './loopback.ts';
import { createVisitor, type TestPerson, type Visited, type Visitor } from './people.ts';
import type { Stack } from './stack.ts';

const SCOPE = 'notes';
const LONG_SECONDS = 3600;
const LASTING = ['AccessToken', 'Grant', 'IdToken', 'Interaction', 'RefreshToken', 'Session'];

export interface AccountProvider extends AsyncDisposable {
  issuer: string;
  /** Change these at any time. The token endpoint waits for `onRequest`, and answers 503 while `isDown`. */
  settings: { lifeSeconds: number; isDown: boolean; onRequest?: () => Promise<unknown> };
  /** Each request to the token endpoint. */
  grants: { type: string; user: string | undefined; status: number }[];
  /** Registers a client for the server, and gives what an admin would set. */
  register(serverId: string): Promise<Record<string, unknown>>;
  /** Of a token that is good now. */
  inspect(authorization: string | undefined): Promise<{ user: string; audience: unknown } | undefined>;
  /** Waits out each access token that was given a short life, and ends it. Till then a slow machine cannot make one lapse. */
  expireAll(): Promise<void>;
  /** Ends one access token early. */
  forget(authorization: string): Promise<void>;
  /** As the user would in the provider's own settings. */
  withdraw(user: string): Promise<void>;
  /** From a connect link to the provider and as far as the URL that it sends the visitor back to. */
  authorize(visitor: Visitor, link: string, user: string): Promise<string>;
  connect(visitor: Visitor, link: string, user: string): Promise<Visited>;
}

/** Presses the button on a connect page, and gives the provider's URL. */
export async function leaveFor(visitor: Visitor, link: string): Promise<string> {
  const provider = /name="provider" value="(.+?)"/.exec((await visitor.open(link)).text)?.[1] ?? '';
  return (await visitor.submit(link, { provider })).url;
}

/** The stack must have 127.0.0.1 opened. */
export async function startAccountProvider(stack: Stack): Promise<AccountProvider> {
  const server = createServer();
  const issuer = `http://127.0.0.1:${await listenOnLoopback(server)}`;
  const settings: AccountProvider['settings'] = { lifeSeconds: LONG_SECONDS, isDown: false };
  const grants: AccountProvider['grants'] = [];
  const expiries = new Map<string, number>();
  const grantIds = new Map<string, string>();
  const provider = new Provider(issuer, {
    jwks: { keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })] },
    scopes: ['openid', 'offline_access', SCOPE],
    clockTolerance: 0,
    pkce: { required: () => true },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      revocation: { enabled: true, allowedPolicy: async () => true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_ctx, audience) => ({ audience, scope: SCOPE, accessTokenFormat: 'opaque' }),
      },
    },
    issueRefreshToken: async () => true,
    rotateRefreshToken: true,
    expiresWithSession: async () => false,
    ttl: Object.fromEntries(LASTING.map((kind) => [kind, LONG_SECONDS])),
    findAccount: (_ctx, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
  });
  provider.use(async (ctx, next) => {
    if (ctx.path !== '/token') return next();
    await settings.onRequest?.();
    if (settings.isDown) return void (ctx.status = 503);
    await next();
    if (ctx.status === 200) {
      ctx.body.expires_in = settings.lifeSeconds;
      expiries.set(ctx.body.access_token, Date.now() + settings.lifeSeconds * 1000);
    }
    grants.push({ type: ctx.oidc.params.grant_type, user: ctx.oidc.account?.accountId, status: ctx.status });
  });
  provider.use(async (ctx, next) => {
    if (!ctx.path.startsWith('/interaction/')) return next();
    if (ctx.method === 'GET')
      return void (ctx.body =
        '<form method="post"><label>User <input name="user"></label><button>Allow</button></form>');
    const accountId = new URLSearchParams(await text(ctx.req)).get('user') ?? '';
    const { params } = await provider.interactionDetails(ctx.req, ctx.res);
    const grant = new provider.Grant({ accountId, clientId: String(params.client_id) });
    grant.addOIDCScope(String(params.scope));
    if (typeof params.resource === 'string') grant.addResourceScope(params.resource, SCOPE);
    const grantId = await grant.save();
    grantIds.set(accountId, grantId);
    const result = accountId ? { login: { accountId }, consent: { grantId } } : { error: 'access_denied' };
    ctx.redirect(await provider.interactionResult(ctx.req, ctx.res, result));
  });
  const serve = provider.callback();
  server.on('request', (request, response) => void serve(request, response));

  const findToken = (authorization = ''): Promise<AccessToken | undefined> =>
    provider.AccessToken.find(authorization.replace('Bearer ', ''));
  const authorize: AccountProvider['authorize'] = async (visitor, link, user) => {
    const there = createVisitor({ ...stack, url: issuer });
    const form = await there.open(await leaveFor(visitor, link));
    return (await there.submit(form.url, { user })).url;
  };
  return {
    issuer,
    settings,
    grants,
    authorize,
    connect: async (visitor, link, user) => visitor.open(await authorize(visitor, link, user)),
    async register(serverId) {
      const { redirectUri } = bodyOf(await stack.api('GET', `/servers/${serverId}/account-provider`));
      const body = { redirect_uris: [redirectUri], grant_types: ['authorization_code', 'refresh_token'] };
      const client = bodyOf(await send('POST', `${issuer}/reg`, { body }));
      return { name: 'Notes', issuer, clientId: client.client_id, clientSecret: client.client_secret, scopes: [SCOPE] };
    },
    async inspect(authorization) {
      const token = await findToken(authorization);
      return token && { user: token.accountId, audience: token.aud };
    },
    async expireAll() {
      const brief = [...expiries].filter(([, atMs]) => atMs < Date.now() + 60_000);
      while (brief.some(([, atMs]) => atMs >= Date.now())) await sleep(50);
      for (const [token] of brief) await (await findToken(token))?.destroy();
    },
    forget: async (authorization) => (await findToken(authorization))?.destroy(),
    withdraw: async (user) => (await provider.Grant.find(grantIds.get(user) ?? ''))?.destroy(),
    [Symbol.asyncDispose]: async () => server.close().closeAllConnections(),
  };
}

/** Gives a hosted server a provider that grants whatever it is asked. `connect` resolves with the new account's id. */
export async function startLenientProvider(
  stack: Stack,
  serverId: string,
): Promise<AsyncDisposable & { connect(person: TestPerson): Promise<string> }> {
  const backend = await startBackend(() => ({ access_token: 'any-token', token_type: 'bearer' }));
  const endpoints = { authorizationUrl: backend.url, tokenUrl: backend.url };
  const settings = { name: 'Notes', ...endpoints, clientId: 'any', credential: 'TOKEN', hosts: ['notes.example'] };
  const { redirectUri } = bodyOf(await stack.api('PUT', `/servers/${serverId}/account-provider`, settings));
  return {
    ...backend,
    async connect(person) {
      const asked = new URL(await leaveFor(person, connectUrlOf(stack.url, { serverId, personId: person.id })));
      await person.open(`${redirectUri}?code=any&state=${asked.searchParams.get('state')}`);
      return bodyOf(await person.api('GET', '/me/accounts')).items[0].id;
    },
  };
}

export async function addAnyAccount(stack: Stack, person: TestPerson, serverId: string): Promise<string> {
  await using provider = await startLenientProvider(stack, serverId);
  return await provider.connect(person);
}
