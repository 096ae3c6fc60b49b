// The OAuth 2.1 server: oidc-provider, with all but codes, devices, refreshing, registration and revocation turned off.
// Its tokens are opaque, each for one audience. It issues no ID token, and reaches out only through the egress guard.
import { generateKeyPairSync } from 'node:crypto';
import { format } from 'node:util';
import { mintToken } from '@fusegate/platform';
import { Fault } from '@fusegate/sdk/contracts';
import type { Configuration, ErrorOut, errors as Errors, KoaContextWithOIDC, Provider } from 'oidc-provider';
import type { Deps } from '../deps.ts';
import { countAttempt } from '../people/attempts.ts';
import { describeCookie } from '../people/cookies.ts';
import { CLI_CLIENT_ID, readAudience, SCOPE } from './audience.ts';
import { adaptClient, CLI_CLIENT } from './clients.ts';
import { CONNECTION_SECONDS, isConnectionLive } from './connections.ts';
import { devicePages, showPage } from './device-pages.ts';
import { fetchAsInstallation } from './fetch.ts';
import { INTERACTION_SECONDS, markAsBegun } from './own-browser.ts';
import { createStore } from './store.ts';

/** Of one connection, in a quarter of an hour. */
const MAX_REFRESHES = 50;
/** An hour, and room for a clock that is ahead. */
const MAX_ASSERTION_SECONDS = 3900;

export const METADATA_PATH = '/.well-known/oauth-authorization-server';
export const ROUTES = {
  authorization: '/oauth/authorize',
  token: '/oauth/token',
  registration: '/oauth/register',
  revocation: '/oauth/revoke',
  device_authorization: '/oauth/device-code',
  code_verification: '/oauth/device',
};

function showError(ctx: KoaContextWithOIDC, { error, error_description: description }: ErrorOut): Promise<void> {
  const lead =
    error === 'invalid_client'
      ? 'Remove this server from the app, and add it again.'
      : 'Go back to the app and try again.';
  return showPage(ctx, { title: 'Unable to connect', lead, problem: `${description} (${error})` });
}

function configureFeatures(deps: Deps, errors: typeof Errors): Configuration['features'] {
  const off = { enabled: false };
  return {
    devInteractions: off,
    dPoP: off,
    pushedAuthorizationRequests: off,
    rpInitiatedLogout: off,
    userinfo: off,
    clientIdMetadataDocument: { enabled: true, ack: 'draft-03' },
    deviceFlow: devicePages(deps),
    registration: { enabled: true, issueRegistrationAccessToken: false },
    revocation: { enabled: true, allowedPolicy: (_ctx, client, token) => client.clientId === token.clientId },
    resourceIndicators: {
      enabled: true,
      defaultResource() {
        throw new errors.InvalidTarget("send the MCP server's URL as the resource parameter");
      },
      getResourceServerInfo(ctx, resource, { clientId }) {
        const audience = Array.isArray(ctx.oidc.params?.resource) ? undefined : readAudience(deps, resource);
        if (!audience || (audience.serverId === null && clientId !== CLI_CLIENT_ID)) {
          throw new errors.InvalidTarget('resource must be the URL of one MCP server here');
        }
        return { scope: SCOPE, accessTokenFormat: 'opaque' };
      },
    },
  };
}

function configure(deps: Deps, errors: typeof Errors): Configuration {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return {
    adapter: (model) => createStore(deps, model, (why) => new errors.InvalidGrant(why)),
    features: configureFeatures(deps, errors),
    routes: ROUTES,
    fetch: fetchAsInstallation(deps),
    sectorIdentifierUriValidate: () => false,
    // The library wants a key for ID tokens. This one is never published, and signs nothing.
    jwks: { keys: [privateKey.export({ format: 'jwk' })] },

    clients: [CLI_CLIENT],
    clientAuthMethods: ['none', 'private_key_jwt', 'client_secret_basic', 'client_secret_post'],
    clientDefaults: { grant_types: ['authorization_code', 'refresh_token'], id_token_signed_response_alg: 'ES256' },
    clientBasedCORS: () => true,
    // An assertion's id is kept until it expires, and anyone can register a client that signs them.
    assertJwtClientAuthClaimsAndHeader(_ctx, { exp }) {
      if (Number(exp) - deps.now() / 1000 <= MAX_ASSERTION_SECONDS) return;
      throw new errors.InvalidClientAuth('the client assertion must expire within an hour');
    },
    extraClientMetadata: {
      properties: ['software_id'],
      validator(_ctx, _key, _value, metadata) {
        const problem = adaptClient(metadata);
        if (problem) throw new errors.InvalidClientMetadata(problem);
      },
    },

    responseTypes: ['code'],
    pkce: { required: () => true },
    // Clients ask for no scope, or for those of other servers. RFC 6749, section 3.3, lets us grant our own instead.
    extraParams: { scope: (ctx) => void Object.assign(ctx.oidc.params ?? {}, { scope: SCOPE }) },
    interactions: {
      url(ctx, { uid }) {
        markAsBegun(deps, ctx, uid);
        return `${deps.publicUrl}/oauth/consent/${uid}`;
      },
    },
    cookies: {
      names: {
        session: describeCookie(deps, 'device').name,
        interaction: 'fusegate_consent',
        resume: 'fusegate_resume',
      },
    },
    renderError: showError,

    async findAccount(_ctx, accountId, token) {
      if (token && !(await isConnectionLive(deps, token.grantId))) return undefined;
      // Each spent refresh token is kept, to notice its reuse.
      if (token?.kind === 'RefreshToken') {
        await countAttempt(deps, `refresh of ${token.grantId}`, MAX_REFRESHES).catch((error: unknown) => {
          throw error instanceof Fault ? new errors.TemporarilyUnavailable(error.message) : error;
        });
      }
      return { accountId, claims: () => ({ sub: accountId }) };
    },
    expiresWithSession: () => false,
    issueRefreshToken: (_ctx, client) => client.grantTypeAllowed('refresh_token'),
    rotateRefreshToken: true,
    revokeGrantPolicy: () => true,
    ttl: {
      AccessToken: 3600,
      AuthorizationCode: 60,
      DeviceCode: 600,
      Interaction: INTERACTION_SECONDS,
      Session: 1800,
      Grant: CONNECTION_SECONDS,
      RefreshToken: CONNECTION_SECONDS,
    },
  };
}

/** The library builds its URLs from a request's headers, which are the sender's to choose. We give it ours. */
function pinPublicUrl({ publicUrl }: Deps, ctx: KoaContextWithOIDC): void {
  const { host, protocol, pathname } = new URL(publicUrl);
  Object.assign(ctx.req.headers, { 'x-forwarded-host': host, 'x-forwarded-proto': protocol.slice(0, -1) });
  ctx.mountPath = pathname.replace(/\/$/, '');
}

/** These two parameters would make the library answer with a page that submits itself by script. */
function avoidScripts(ctx: KoaContextWithOIDC): void {
  const { response_mode, user_code, ...query } = ctx.query;
  ctx.state.userCode = user_code;
  if (response_mode || user_code) ctx.query = query;
}

/**
 * Anyone can register any site as a client, so passing a bad request's error on to it would make this an open
 * redirector (RFC 9700, section 4.11.2). Unless it is on loopback, it hears from us only once a person has answered.
 */
async function holdBackError(ctx: KoaContextWithOIDC): Promise<void> {
  const target = URL.parse(ctx.response.get('location') ?? '');
  // Only a loopback address may be registered with `http:`.
  if (!target || target.protocol === 'http:') return;
  // Some response types have their errors in the fragment.
  const answer = new URLSearchParams(target.hash.slice(1) || target.search);
  const error = answer.get('error');
  if (!error) return;
  ctx.remove('location');
  ctx.status = 400;
  await showError(ctx, { error, error_description: answer.get('error_description') ?? undefined });
}

/** The library describes an OpenID provider. This server is not one. */
function describeAsOAuth(metadata: object): object {
  const kept = Object.entries(metadata).filter(([name]) => !/^(jwks_uri|claim|id_token|subject_)/.test(name));
  return { ...Object.fromEntries(kept), scopes_supported: [SCOPE], response_modes_supported: ['query'] };
}

/** Gives the library's tokens our form, by which secret scanners and the gateway know them. It has no option for that. */
function prefixTokens(prototype: object, kind: 'oauth' | 'refresh'): void {
  const generate: (this: object) => string = Reflect.get(prototype, 'generateTokenId');
  Reflect.set(prototype, 'generateTokenId', function (this: object) {
    // The original also settles the token's format.
    generate.call(this);
    return mintToken(kind);
  });
}

/** Loaded on first use, since many installations have only tokens. On a Node.js that is not LTS, it says so as plain text. */
async function loadLibrary({ log }: Deps): Promise<{ Provider: typeof Provider; errors: typeof Errors }> {
  const { warn } = console;
  console.warn = (...parts) => log.info(format(...parts));
  return import('oidc-provider').finally(() => (console.warn = warn));
}

export async function createProvider(deps: Deps): Promise<Provider> {
  const { Provider, errors } = await loadLibrary(deps);
  const provider = new Provider(deps.publicUrl, configure(deps, errors));
  provider.proxy = true;
  prefixTokens(provider.AccessToken.prototype, 'oauth');
  prefixTokens(provider.RefreshToken.prototype, 'refresh');
  provider.on('server_error', (_ctx, err) => deps.log.error({ err }, 'an OAuth request failed'));
  provider.use(async (ctx: KoaContextWithOIDC, next) => {
    pinPublicUrl(deps, ctx);
    avoidScripts(ctx);
    ctx.set({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
    await next();
    if (ctx.path === ROUTES.authorization) await holdBackError(ctx);
    if (ctx.path === METADATA_PATH && ctx.body instanceof Object) ctx.body = describeAsOAuth(ctx.body);
  });
  return provider;
}
