import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { afterAll, describe, expect, test } from 'vitest';
import { withTools } from './bundles.ts';
import { bodyOf, send } from './http.ts';
import { startIdentityProvider } from './identity-provider.ts';
import { listenOnLoopback } from './loopback.ts';
import { addPerson, authorizeUrl, connectAgent, consent, createVisitor, postForm, REDIRECT_URI } from './people.ts';
import { startStack, TEST_STORES } from './stack.ts';

const folder = await mkdtemp(join(tmpdir(), 'fusegate-oauth-'));
const [keyFile, certFile] = ['key.pem', 'cert.pem'].map((name) => join(folder, name));
const request =
  'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
execFileSync('openssl', [...request.split(' '), '-keyout', keyFile, '-out', certFile], { stdio: 'ignore' });
const documents = new Map();
const publisher = createServer({ key: await readFile(keyFile), cert: await readFile(certFile) }, ({ url }, response) =>
  response.end(JSON.stringify(documents.get(url))),
);
const publisherUrl = `https://127.0.0.1:${await listenOnLoopback(publisher)}`;

const stack = await startStack({
  env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32', NODE_EXTRA_CA_CERTS: certFile },
});
/** In production mode, a second node. */
const via = TEST_STORES ? (await stack.addNode()).url : stack.url;
const provider = await startIdentityProvider(stack);
afterAll(async () => {
  publisher.close().closeAllConnections();
  await Promise.all([stack.close(), provider[Symbol.asyncDispose](), rm(folder, { recursive: true })]);
});

const connector = withTools(
  `f.query('billing.who').handle((_input, ctx) => ctx.principal)`,
  `f.mutation('billing.refund').handle(() => 'done')`,
  `f.query('people.list').handle(() => [])`,
);
const server = await stack.deploy(connector);
const { tenantId, url: resource } = server;

const statusOf = async (answer) => (await answer).status;
const ping = (token, to = server) => statusOf(to.rpc('tools/list', {}, { token, via }));
const listed = async (token) =>
  (await server.rpc('tools/list', {}, { token, via })).body.result?.tools.map(({ name }) => name);
const allow = async (entry, to = server) =>
  bodyOf(await stack.api('POST', `/servers/${to.id}/access`, { tools: ['*'], ...entry }));
const redeem = (fields) => postForm(`${via}/oauth/token`, fields);
const refresh = (token) => redeem({ grant_type: 'refresh_token', client_id: 'mcpfusion', refresh_token: token });
const register = (metadata) =>
  send('POST', `${stack.url}/oauth/register`, { body: { token_endpoint_auth_method: 'none', ...metadata } });

async function addListed(to = server, role = 'user') {
  const person = await addPerson(stack, to.tenantId, role);
  await allow({ personId: person.id }, to);
  return person;
}
const person = await addListed();

test('a 401 names the protected-resource document, which leads to the authorization server', async () => {
  const challenge = (await send('POST', resource, { body: {} })).headers.get('www-authenticate');
  const [, url] = /resource_metadata="(.+?)"/.exec(challenge);
  expect(url).toBe(`${stack.url}/.well-known/oauth-protected-resource/mcp/${server.id}`);
  expect((await send('GET', url)).body).toMatchObject({ resource, authorization_servers: [stack.url] });
  const headers = { 'x-forwarded-host': 'evil.example', 'x-forwarded-proto': 'https' };
  expect((await send('GET', `${via}/.well-known/oauth-authorization-server`, { headers })).body).toMatchObject({
    issuer: stack.url,
    token_endpoint: `${stack.url}/oauth/token`,
    code_challenge_methods_supported: ['S256'],
    client_id_metadata_document_supported: true,
    response_types_supported: ['code'],
  });
  for (const path of ['/jwks', '/me', '/session/end', '/.well-known/openid-configuration']) {
    expect(await statusOf(send('GET', stack.url + path, { headers: { accept: 'application/json' } }))).toBe(404);
  }
});

test('each step may land on another node, and the token works at its own server only', async () => {
  let step = 0;
  const hopping = { ...createVisitor(stack, (url) => (step++ % 2 ? url.replace(stack.url, via) : url)), id: person.id };
  await hopping.signIn(person.email);
  const { access_token: token } = await connectAgent(stack, hopping, resource);
  expect(token).toMatch(/^fg_oauth_[0-9a-f]{64}$/);
  expect(JSON.parse((await server.call('billing_who', {}, { token })).content[0].text)).toMatchObject({
    kind: 'person',
    id: person.id,
    email: person.email,
  });

  const sibling = await stack.createServer(tenantId);
  await allow({ personId: person.id }, sibling);
  expect(await ping(token, sibling)).toBe(401);
  expect(await statusOf(stack.api('GET', '/me', undefined, { token }))).toBe(401);
  expect(await statusOf(send('POST', `${stack.url}/t/${token}/mcp`, { body: {} }))).toBe(401);
  expect((await redeem({ ...(await consent(stack, person, { resource })), resource: sibling.url })).body.error).toBe(
    'invalid_target',
  );
  expect(await stack.events(tenantId)).toContainEqual(
    expect.objectContaining({ type: 'connection.created', serverId: server.id, clientId: 'mcpfusion' }),
  );
});

describe('an authorization request', () => {
  test.each([
    ['no PKCE', { resource, code_challenge: '', code_challenge_method: '' }, 'invalid_request'],
    ['plain PKCE', { resource, code_challenge_method: 'plain' }, 'invalid_request'],
    ['no resource', {}, 'invalid_target'],
    ["another site's resource", { resource: `https://other.example/mcp/${server.id}` }, 'invalid_target'],
    ['no page allowed', { resource, prompt: 'none' }, 'login_required'],
  ])('with %s is refused', async (_name, params, error) => {
    expect(new URL((await person.open(authorizeUrl(stack, params).url)).url).searchParams.get('error')).toBe(error);
  });

  test.each([
    { scope: 'openid offline_access read:all' },
    { scope: 'mcp', prompt: 'consent' },
    { resource: `${resource}/` },
    { response_mode: 'form_post' },
  ])('with %o gives a plain token', async (params) => {
    const tokens = bodyOf(await redeem(await consent(stack, person, { resource, ...params })));
    expect([tokens.scope, tokens.id_token, await ping(tokens.access_token)]).toEqual(['mcp', undefined, 200]);
  });

  test('is answered only in its own browser, from our own page, and may be declined', async () => {
    const page = await person.open(authorizeUrl(stack, { resource, state: 'abc' }).url);
    expect(page.headers.get('content-security-policy')).toMatch(/^default-src 'none'.*frame-ancestors 'none'/);
    const other = await addListed();
    expect(await statusOf(other.submit(page.url, { decision: 'allow', person: other.id }))).toBe(404);
    expect(await statusOf(postForm(page.url, { decision: 'allow', person: person.id }))).toBe(403);
    const back = new URL((await person.submit(page.url, { decision: 'deny' })).url);
    expect(Object.fromEntries(back.searchParams)).toMatchObject({
      error: 'access_denied',
      state: 'abc',
      iss: stack.url,
    });
  });

  test.each([
    ['https://app.example/cb', { prompt: 'none' }, 'login_required'],
    ['https://app.example/cb', { response_type: 'token' }, 'unsupported_response_type'],
    ['https://app.example/cb', { response_type: 'code id_token' }, 'unsupported_response_type'],
    ['some-browser://app.example/cb', { prompt: 'none' }, 'login_required'],
  ])('that is faulty sends nobody on to %s: %o', async (redirect_uri, params, error) => {
    const { client_id } = bodyOf(await register({ redirect_uris: [redirect_uri] }));
    const { url } = authorizeUrl(stack, { client_id, redirect_uri, resource, ...params });
    const { status, headers, text } = await send('GET', url);
    expect([status, headers.get('location'), text.includes(error)]).toEqual([400, null, true]);
  });

  test('asks for a sign-in again after a sign-out', async () => {
    const leaver = await addListed();
    await connectAgent(stack, leaver, resource);
    await leaver.api('DELETE', '/me/session');
    expect((await leaver.open(authorizeUrl(stack, { resource }).url)).url).toContain('/auth/sign-in');
  });
});

describe('a client', () => {
  test.each([
    ['http://127.0.0.1/cb', 'http://127.0.0.1:50123/cb', true],
    ['http://localhost:3118/cb', 'http://localhost:50123/cb', true],
    ['http://[::1]/cb', 'http://[::1]:50123/cb', true],
    ['http://localhost/cb', 'http://localhost:50123/other', false],
    ['https://app.example/cb', 'https://app.example/cb', true],
    ['https://app.example/cb', 'https://app.example:8443/cb', false],
    ['cursor://anysphere.cursor-mcp/oauth/callback', 'cursor://anysphere.cursor-mcp/oauth/callback', true],
    ['cursor://anysphere.cursor-mcp/oauth/callback', 'cursor://anysphere.cursor-mcp/oauth/callback2', false],
  ])('that registered %s may use %s: %s', async (registered, redirect_uri, isAllowed) => {
    const { client_id } = bodyOf(await register({ redirect_uris: [registered], scope: 'mcp read' }));
    const params = { resource, client_id, redirect_uri };
    const page = await person.open(authorizeUrl(stack, params).url);
    expect([page.status, page.url.startsWith(stack.url)]).toEqual([isAllowed ? 200 : 400, true]);
    const redeemed = await consent(stack, person, params).then(
      (fields) => statusOf(redeem(fields)),
      () => 'no code',
    );
    expect(redeemed).toBe(isAllowed ? 200 : 'no code');
  });

  test.each([
    'javascript:alert(1)',
    ' JavaScript:alert(1)',
    'data:text/html,x',
    'file:///etc/passwd',
    'http://app.example/cb',
    'ftp://app.example/',
    'microsoft-edge:https://app.example/cb',
    'x-safari-https://app.example/cb',
    'googlechromes://app.example/cb',
    'web+app://cb',
  ])('cannot register %s', async (uri) => expect(await statusOf(register({ redirect_uris: [uri] }))).toBe(400));

  test('with a secret must show it, cannot ask for the admin API, and has its name shown as text', async () => {
    const metadata = {
      client_name: '<script>\u202ex</script>',
      redirect_uris: [REDIRECT_URI],
      token_endpoint_auth_method: 'client_secret_post',
    };
    const { client_id, client_secret } = bodyOf(await register(metadata));
    expect((await person.open(authorizeUrl(stack, { resource, client_id }).url)).text).toContain(
      'Connect &lt;script&gt;x&lt;/script&gt;?',
    );
    const fields = await consent(stack, person, { resource, client_id });
    expect([
      await statusOf(redeem({ ...fields, client_secret: 'wrong' })),
      await statusOf(redeem({ ...fields, client_secret })),
    ]).toEqual([401, 200]);
    expect((await person.open(authorizeUrl(stack, { resource: `${stack.url}/api/v1`, client_id }).url)).url).toContain(
      'invalid_target',
    );
  });

  test('with a metadata document and private_key_jwt signs in, and cannot replay its assertion', async () => {
    const client_id = `${publisherUrl}/client.json`;
    const { publicKey, privateKey } = await generateKeyPair('RS256');
    documents.set('/jwks.json', { keys: [{ ...(await exportJWK(publicKey)), kid: 'one' }] });
    documents.set('/client.json', {
      client_id,
      client_name: 'Documented',
      redirect_uris: ['http://127.0.0.1/callback'],
      grant_types: ['authorization_code', 'refresh_token', 'urn:ietf:params:oauth:grant-type:jwt-bearer'],
      token_endpoint_auth_method: 'private_key_jwt',
      jwks_uri: `${publisherUrl}/jwks.json`,
    });
    const claims = { iss: client_id, sub: client_id, aud: `${stack.url}/oauth/token`, jti: randomUUID() };
    const prove = async (expiry) => ({
      client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
      client_assertion: await new SignJWT(claims)
        .setProtectedHeader({ alg: 'RS256', kid: 'one' })
        .setExpirationTime(expiry)
        .sign(privateKey),
    });
    const proof = await prove('1h');
    const fields = await consent(stack, person, { resource, client_id });
    expect(await statusOf(redeem(fields))).toBe(401);
    for (const tooLate of [1e15, '100y', '2h'])
      expect(await statusOf(redeem({ ...fields, ...(await prove(tooLate)) }))).toBe(401);
    expect(await ping(bodyOf(await redeem({ ...fields, ...proof })).access_token)).toBe(200);
    expect(await statusOf(redeem({ ...(await consent(stack, person, { resource, client_id })), ...proof }))).toBe(401);
  });

  test('never gets a 5xx for what it sends', async () => {
    const value = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom('\0', '\ud800', [REDIRECT_URI], resource, 'mcpfusion'),
    );
    const names = [
      'redirect_uris',
      'client_name',
      'grant_types',
      'jwks',
      'scope',
      'software_id',
      'client_id',
      'resource',
      'code',
      'state',
    ];
    await fc.assert(
      fc.asyncProperty(fc.dictionary(fc.constantFrom(...names), value), async (fields) => {
        const texts = Object.fromEntries(
          Object.entries(fields).map(([name, each]) => [name, typeof each === 'string' ? each : JSON.stringify(each)]),
        );
        const answers = [
          register({ redirect_uris: [REDIRECT_URI], ...fields }),
          redeem({ grant_type: 'authorization_code', ...texts }),
          person.open(authorizeUrl(stack, { resource, ...texts }).url),
        ];
        for (const status of await Promise.all(answers.map(statusOf))) expect(status).toBeLessThan(500);
      }),
      { seed: 5, numRuns: 60 },
    );
  });
});

describe('a connection', () => {
  test('rotates its refresh token, and ends when an old one comes back', async () => {
    const first = await connectAgent(stack, person, resource);
    const second = bodyOf(await refresh(first.refresh_token));
    expect([second.refresh_token === first.refresh_token, await ping(second.access_token)]).toEqual([false, 200]);
    expect((await refresh(first.refresh_token)).body.error).toBe('invalid_grant');
    expect((await refresh(second.refresh_token)).body.error).toBe('invalid_grant');
    await expect.poll(() => ping(second.access_token)).toBe(401);
  });

  test('comes of a code at most once, and only with its verifier', async () => {
    const fields = await consent(stack, person, { resource });
    expect(await statusOf(redeem({ ...fields, code_verifier: 'x'.repeat(43) }))).toBe(400);
    const statuses = await Promise.all(Array.from({ length: 6 }, () => statusOf(redeem(fields))));
    expect(statuses.filter((status) => status !== 400)).toBeOneOf([[], [200]]);
  });

  const latest = async (who) => (await who.api('GET', '/me/connections')).body.items[0].id;
  test.each([
    [
      'its client revokes it',
      (_who, { refresh_token: token }) => postForm(`${stack.url}/oauth/revoke`, { client_id: 'mcpfusion', token }),
    ],
    ['its person revokes it', async (who) => who.api('DELETE', `/me/connections/${await latest(who)}`)],
    [
      'an admin revokes it',
      async (who) => stack.api('DELETE', `/servers/${server.id}/connections/${await latest(who)}`),
    ],
    ['its person is removed', (who) => stack.api('DELETE', `/tenants/${tenantId}/members/${who.id}`)],
    ['its person is disabled', (who) => stack.api('PATCH', `/people/${who.id}`, { disabled: true })],
  ])('ends on every node when %s', async (_name, end) => {
    const who = await addListed();
    const tokens = await connectAgent(stack, who, resource);
    expect(await ping(tokens.access_token)).toBe(200);
    expect(await statusOf(person.api('DELETE', `/me/connections/${await latest(who)}`))).toBe(404);
    bodyOf(await end(who, tokens));
    await expect.poll(() => ping(tokens.access_token)).toBe(401);
    expect((await refresh(tokens.refresh_token)).body.error).toBe('invalid_grant');
    expect(await stack.events(tenantId)).toContainEqual(
      expect.objectContaining({ type: 'connection.ended', personId: who.id }),
    );
  });

  test('loses its open stream when its person is removed', async () => {
    const who = await addListed();
    const { access_token: token } = await connectAgent(stack, who, resource);
    const hello = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
    const session = (await server.rpc('initialize', hello, { token })).headers.get('mcp-session-id');
    const headers = { authorization: `Bearer ${token}`, accept: 'text/event-stream', 'mcp-session-id': session };
    const stream = await fetch(`${via}/mcp/${server.id}`, { headers });
    expect(stream.headers.get('content-type')).toContain('text/event-stream');
    await stack.api('DELETE', `/tenants/${tenantId}/members/${who.id}`);
    await expect(stream.text()).resolves.toBeTypeOf('string');
  });

  test("is cut short by the tenant's maximum age, and ended when it requires single sign-on", async () => {
    const strict = await stack.createServer();
    const who = await addListed(strict);
    const { access_token: token } = await connectAgent(stack, who, strict.url);
    const setPolicy = (policy) =>
      stack.api('PUT', `/tenants/${strict.tenantId}/sign-in-policy`, {
        providerId: null,
        maxAgeSeconds: null,
        ...policy,
      });
    bodyOf(await setPolicy({ maxAgeSeconds: 600 }));
    await connectAgent(stack, who, strict.url);
    const end = new Date(Date.parse((await who.api('GET', '/me')).body.signedInAt) + 600_000).toISOString();
    expect((await who.api('GET', '/me/connections')).body.items).toMatchObject([
      { expiresAt: end },
      { expiresAt: end },
    ]);
    expect(await ping(token, strict)).toBe(200);

    bodyOf(await setPolicy({ providerId: provider.id }));
    await expect.poll(() => ping(token, strict)).toBe(401);
    expect((await who.open(authorizeUrl(stack, { resource: strict.url }).url)).text).toContain(
      'Continue with Acme SSO',
    );
  });
});

describe('an access list', () => {
  test('is needed even by an owner, and a change reaches connected agents', async () => {
    const owner = await addPerson(stack, tenantId, 'owner');
    await expect(consent(stack, owner, { resource })).rejects.toThrow('You do not have access');
    const entry = await allow({ personId: owner.id, tools: ['billing.*', 'biling.*'], readOnly: true });
    expect(entry.warnings).toEqual([expect.stringContaining('"biling.*"')]);
    const { access_token: token } = await connectAgent(stack, owner, resource);
    expect(await listed(token)).toEqual(['billing_who']);
    await owner.api('PATCH', `/servers/${server.id}/access/${entry.id}`, { readOnly: false });
    await expect.poll(() => listed(token)).toEqual(['billing_who', 'billing_refund']);
    await owner.api('DELETE', `/servers/${server.id}/access/${entry.id}`);
    await expect.poll(() => ping(token)).toBe(403);
  });

  test('names no stranger, and no empty subject', async () => {
    const stranger = await addPerson(stack, await stack.createTenant());
    await expect(allow({ personId: stranger.id })).rejects.toThrow('HTTP 404');
    for (const subject of [{}, { group: 'a' }, { providerId: provider.id }])
      await expect(allow(subject)).rejects.toThrow('HTTP 400');
  });

  test("grants by a provider's group, to members only, as of their last sign-in", async () => {
    await allow({ providerId: provider.id, group: 'hr', tools: ['people.*'] });
    provider.users.set('hr', { email: 'hr@example.com', groups: ['hr'] });
    const visitor = createVisitor(stack);
    await provider.signIn(visitor, 'hr');
    const who = { ...visitor, id: (await visitor.api('GET', '/me')).body.id };
    await expect(consent(stack, who, { resource })).rejects.toThrow('You do not have access');
    await stack.api('POST', `/tenants/${tenantId}/members`, { personId: who.id, role: 'user' });
    const { access_token: token } = await connectAgent(stack, who, resource);
    expect(await listed(token)).toEqual(['people_list']);

    provider.users.set('hr', { email: 'hr@example.com', groups: [] });
    await provider.signIn(visitor, 'hr');
    await expect.poll(() => ping(token)).toBe(403);
  });
});

test("the device flow gives the CLI a person's role in the admin API, and nothing at a server", async () => {
  const developer = await addListed(server, 'developer');
  const device = bodyOf(
    await postForm(`${stack.url}/oauth/device-code`, { client_id: 'mcpfusion', resource: `${stack.url}/api/v1` }),
  );
  const poll = () =>
    redeem({
      grant_type: 'urn:ietf:params:oauth:grant-type:device_code',
      client_id: 'mcpfusion',
      device_code: device.device_code,
    });
  expect((await poll()).body.error).toBe('authorization_pending');
  expect((await createVisitor(stack).open(device.verification_uri_complete)).url).toContain('/auth/sign-in');

  const enter = async (user_code) => {
    const { text } = await developer.open(device.verification_uri_complete);
    expect([text.includes(device.user_code), text.includes('<script')]).toEqual([true, false]);
    return developer.submit(device.verification_uri, {
      xsrf: /name="xsrf" value="(\w+)"/.exec(text)[1],
      confirm: 'yes',
      user_code,
    });
  };
  expect((await enter('BBBB-BBBB')).text).toContain('That code is wrong');
  const page = await enter(device.user_code.toLowerCase());
  expect((await developer.submit(page.url, { decision: 'allow', person: developer.id })).text).toContain(
    'Device connected',
  );

  const { access_token: token } = bodyOf(await poll());
  const as = (method, path, body) => statusOf(stack.api(method, path, body, { token }));
  expect(await as('POST', `/servers/${server.id}/tokens`, { name: 'ci', kind: 'deploy' })).toBe(201);
  expect((await stack.api('GET', `/servers/${server.id}/tokens`)).body.items[0].makerId).toBe(developer.id);
  expect(await as('POST', `/tenants/${tenantId}/invitations`, { email: 'a@example.com', role: 'user' })).toBe(403);
  expect(await as('PATCH', '/me', { name: 'x' })).toBe(403);
  expect(await ping(token)).toBe(401);
});

test('what the OAuth library has to say goes to the log, as JSON', () => {
  expect(stack.node.output().match(/^oidc-provider.*/gm)).toBeNull();
});

test('behind HTTPS cookies are secure, the egress guard holds, and registration is limited by address', async () => {
  const url = 'https://fusegate.example';
  await using inner = await startStack({ env: { FUSEGATE_PUBLIC_URL: url } });
  const proxy = (outer) => outer.replace(url, inner.url);
  const visitor = createVisitor({ ...inner, url }, proxy);
  const { id, tenantId, url: resource } = await inner.createServer();
  const invitation = bodyOf(
    await inner.api('POST', `/tenants/${tenantId}/invitations`, { email: 'a@example.com', role: 'user' }),
  );
  await visitor.submit(invitation.url, { name: 'A', password: 'a long enough password' });
  const personId = bodyOf(await visitor.api('GET', '/me')).id;
  await inner.api('POST', `/servers/${id}/access`, { personId, tools: ['*'] });
  bodyOf(
    await postForm(
      `${inner.url}/oauth/token`,
      await consent({ ...inner, url }, { ...visitor, id: personId }, { resource }),
    ),
  );

  const started = await send('GET', authorizeUrl(inner, { resource }).url);
  const ended = await visitor.api('DELETE', '/me/session');
  const cookies = [started, ended].flatMap(({ headers }) => headers.getSetCookie());
  expect(cookies.at(-1)).toMatch(/^__Host-/);
  expect(cookies).toEqual(Array(4).fill(expect.stringMatching(/; secure/i)));

  // A sibling domain can set any cookie that lacks the prefix, and so hand this browser a request that another began.
  const pairs = started.headers.getSetCookie().map((line) => line.split(';')[0]);
  const openConsent = (sent, at = started) =>
    statusOf(send('GET', proxy(at.headers.get('location')), { headers: { cookie: sent.join('; ') } }));
  expect(await openConsent(pairs)).toBe(303);
  expect(await openConsent(pairs.filter((pair) => !pair.startsWith('__Host-')))).toBe(404);
  expect(await openConsent(pairs, await send('GET', authorizeUrl(inner, { resource }).url))).toBe(404);

  let dialled = 0;
  publisher.on('connection', () => dialled++);
  const refused = await send('GET', authorizeUrl(inner, { resource, client_id: `${publisherUrl}/client.json` }).url);
  expect([refused.status, dialled]).toEqual([400, 0]);

  const statuses = await Promise.all(
    Array.from({ length: 201 }, () => statusOf(send('POST', `${inner.url}/oauth/register`, { body: {} }))),
  );
  expect(Object.groupBy(statuses, String)).toMatchObject({ 400: { length: 200 }, 429: { length: 1 } });
});
