import * as newer from '@modelcontextprotocol/client';
import { UnauthorizedError as OlderUnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js';
import { Client as OlderClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as OlderTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { TOTP } from 'otpauth';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { launchBrowser, openPage, USES_BROWSER } from './browser.ts';
import { withTools } from './bundles.ts';
import { bodyOf } from './http.ts';
import { startIdentityProvider } from './identity-provider.ts';
import { startBackend } from './loopback.ts';
import { addPerson, PASSWORD, postForm } from './people.ts';
import { startStack } from './stack.ts';

const INFO = { name: 'test', version: '1' };
const CLIENTS = [
  {
    name: 'client 2.6',
    create: () => new newer.Client(INFO, { versionNegotiation: { mode: 'auto' } }),
    Transport: newer.StreamableHTTPClientTransport,
    Unauthorized: newer.UnauthorizedError,
    finish: (transport, query) => transport.finishAuth(query),
  },
  {
    name: 'sdk 1.32',
    create: () => new OlderClient(INFO),
    Transport: OlderTransport,
    Unauthorized: OlderUnauthorizedError,
    finish: (transport, query) => transport.finishAuth(query.get('code')),
  },
];

function createAuthProvider(redirectUrl, page) {
  const saved = {};
  return {
    saved,
    redirectUrl,
    clientMetadata: { client_name: 'Test agent', redirect_uris: [redirectUrl], token_endpoint_auth_method: 'none' },
    clientInformation: () => saved.client,
    saveClientInformation: (client) => void (saved.client = client),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => void (saved.tokens = tokens),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
    discoveryState: () => saved.discovery,
    saveDiscoveryState: (discovery) => void (saved.discovery = discovery),
    redirectToAuthorization: (url) => page.goto(url.href),
  };
}

describe.runIf(USES_BROWSER)('in a browser', () => {
  const opened = new AsyncDisposableStack();
  let stack, browser, provider, server;
  beforeAll(async () => {
    stack = opened.use(await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } }));
    browser = opened.use(await launchBrowser());
    server = await stack.deploy(withTools(`f.query('who').handle((_input, ctx) => ctx.principal.email)`));
    provider = opened.use(await startIdentityProvider(stack, { joins: [{ tenantId: server.tenantId, role: 'user' }] }));
    bodyOf(
      await stack.api('POST', `/servers/${server.id}/access`, {
        providerId: provider.id,
        group: 'staff',
        tools: ['*'],
      }),
    );
  }, 120_000);
  afterAll(() => opened.disposeAsync());

  const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
  async function typePassword(page, { email }) {
    await page.getByLabel('E-mail').fill(email);
    await page.getByLabel('Password').fill(PASSWORD);
    await press(page, 'Sign in');
  }
  async function withPassword(page) {
    const person = await addPerson(stack, server.tenantId);
    await stack.api('POST', `/servers/${server.id}/access`, { personId: person.id, tools: ['who'] });
    await typePassword(page, person);
    return person.email;
  }
  async function withProvider(page) {
    provider.users.set('staffer', { email: 'staffer@example.com', groups: ['staff'] });
    await page.getByRole('link', { name: 'Continue with Acme SSO' }).click();
    await page.getByLabel('User').fill('staffer');
    await press(page, 'Go');
    return 'staffer@example.com';
  }

  describe.each(CLIENTS)('$name', ({ create, Transport, Unauthorized, finish }) => {
    test.each([
      ['a password', withPassword],
      ['an identity provider', withProvider],
    ])('goes from a bare URL to a tool call with %s, and refreshes by itself', async (_how, signIn) => {
      await using page = await openPage(browser);
      await using callback = await startBackend();
      const authProvider = createAuthProvider(`${callback.url}/callback`, page);
      const first = new Transport(new URL(server.url), { authProvider });
      await expect(create().connect(first)).rejects.toThrow(Unauthorized);

      const email = await signIn(page);
      await page.getByRole('heading', { name: 'Connect Test agent?' }).waitFor();
      await press(page, 'Allow');
      await page.waitForURL(`${callback.url}/**`);
      await finish(first, new URL(page.url()).searchParams);

      const client = opened.adopt(create(), (each) => each.close());
      await client.connect(new Transport(new URL(server.url), { authProvider }));
      expect((await client.callTool({ name: 'who' })).content[0].text).toContain(email);
      const sibling = await stack.createServer(server.tenantId);
      expect((await sibling.rpc('ping', {}, { token: authProvider.saved.tokens.access_token })).status).toBe(401);

      authProvider.saved.tokens.access_token = 'stale';
      expect((await client.callTool({ name: 'who' })).content[0].text).toContain(email);
      expect(page.violations).toEqual([]);
    });
  });

  test('someone joins by invitation, and later connects a device after a password and a code', async () => {
    await using page = await openPage(browser);
    const email = 'invited@example.com';
    await page.goto(
      bodyOf(await stack.api('POST', `/tenants/${server.tenantId}/invitations`, { email, role: 'developer' })).url,
    );
    await page.getByLabel('Your name').fill('Invited');
    await page.getByLabel('Password').fill(PASSWORD);
    await press(page, 'Create account and join');
    await page.waitForURL(`${stack.url}/**`, { waitUntil: 'load' });
    const post = (path, data) =>
      page.request.post(`${stack.url}/api/v1${path}`, { data, headers: { origin: stack.url } });
    const totp = new TOTP({ secret: (await (await post('/me/totp', { password: PASSWORD })).json()).secret });
    await post('/me/totp/confirm', { code: totp.generate() });
    await page.context().clearCookies();

    const device = bodyOf(
      await postForm(`${stack.url}/oauth/device-code`, { client_id: 'mcpfusion', resource: `${stack.url}/api/v1` }),
    );
    await page.goto(device.verification_uri_complete);
    await typePassword(page, { email });
    await page.getByLabel('Code').fill(totp.generate({ timestamp: Date.now() + 30_000 }));
    await press(page, 'Continue');
    await page.getByRole('heading', { name: 'Connect a device' }).waitFor();
    await press(page, 'Continue');
    await press(page, 'Allow');
    await page.getByRole('heading', { name: 'Device connected' }).waitFor();
    expect(page.violations).toEqual([]);
  });
});
