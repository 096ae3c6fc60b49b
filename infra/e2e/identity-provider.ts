// A company's OpenID Connect provider, on loopback. Its sign-in page asks only for a user name.
import { generateKeyPairSync } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Provider } from 'oidc-provider';
import { bodyOf } from './http.ts';
import { listenOnLoopback } from './loopback.ts';
import type { Visited, Visitor } from './people.ts';
import { createVisitor } from './people.ts';
import type { Stack } from './stack.ts';

type Claims = { auth_time?: number; [claim: string]: unknown };

export interface TestProvider extends AsyncDisposable {
  /** Its id in the stack. */
  id: string;
  /** Claims by user name. */
  users: Map<string, Claims>;
  /** Takes a visitor from `url`, the provider's first page, back into the stack. */
  vouch(visitor: Visitor, url: string, user: string): Promise<Visited>;
  signIn(visitor: Visitor, user: string): Promise<Visited>;
}

/** The stack must have 127.0.0.1 opened. */
export async function startIdentityProvider(stack: Stack, settings: object = {}): Promise<TestProvider> {
  const server = createServer();
  const issuer = `http://127.0.0.1:${await listenOnLoopback(server)}`;
  const users = new Map<string, Claims>();
  const client = { client_id: 'fusegate', client_secret: 'a secret: with + signs' };
  const provider = new Provider(issuer, {
    clients: [{ ...client, redirect_uris: [`${stack.url}/api/v1/auth/sso/callback/${new URL(issuer).host}`] }],
    jwks: { keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })] },
    claims: { email: ['email', 'email_verified'], profile: ['name', 'groups'] },
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 60, Grant: 60, IdToken: 60, Interaction: 60, Session: 60 },
    findAccount: (_ctx, sub) => ({ accountId: sub, claims: () => ({ sub, ...users.get(sub) }) }),
  });
  provider.use(async (ctx, next) => {
    if (!ctx.path.startsWith('/interaction/')) return next();
    if (ctx.method === 'GET')
      return void (ctx.body = '<form method="post"><label>User <input name="user"></label><button>Go</button></form>');
    const accountId = new URLSearchParams(await text(ctx.req)).get('user') ?? '';
    const grant = new provider.Grant({ accountId, clientId: client.client_id });
    grant.addOIDCScope('openid email profile');
    ctx.redirect(
      await provider.interactionResult(ctx.req, ctx.res, {
        login: { accountId, ts: users.get(accountId)?.auth_time },
        consent: { grantId: await grant.save() },
      }),
    );
  });
  const serve = provider.callback();
  server.on('request', (request, response) => void serve(request, response));

  const registration = {
    name: 'Acme SSO',
    issuer,
    clientId: client.client_id,
    clientSecret: client.client_secret,
    ...settings,
  };
  const { id } = bodyOf(await stack.api('POST', '/identity-providers', registration));
  const vouch: TestProvider['vouch'] = async (visitor, url, user) => {
    const there = createVisitor({ ...stack, url: issuer });
    const form = await there.open(url);
    return visitor.open((await there.submit(form.url, { user })).url);
  };
  return {
    id,
    users,
    vouch,
    signIn: async (visitor, user) =>
      vouch(visitor, (await visitor.open(`${stack.url}/api/v1/auth/sso/${id}`)).url, user),
    [Symbol.asyncDispose]: async () => server.close().closeAllConnections(),
  };
}
