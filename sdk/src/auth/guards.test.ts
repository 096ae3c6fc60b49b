import { hash } from 'node:crypto';
import { requireApiKey } from '@mcpfusion/api-key';
import { createFetchHandler, initMCPFusion, requireCredential } from '@mcpfusion/core';
import { requireJwt } from '@mcpfusion/jwt';
import { requireAuth } from '@mcpfusion/oauth';
import { createMCPFusionTester } from '@mcpfusion/testing';
import * as fc from 'fast-check';
import { exportJWK, exportSPKI, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startBackend } from '../../../infra/e2e/loopback.ts';

const SECRET = 's'.repeat(32);
const [issuer, audience] = ['https://login.example', 'billing'];
const { publicKey, privateKey } = await generateKeyPair('ES256');

function guarded(guard, answer = (ctx) => ctx.jwt ?? ctx.apiKey ?? ctx.auth.accessToken) {
  const f = initMCPFusion();
  const registry = f.registry();
  registry.register(
    f
      .query('who')
      .use(guard)
      .handle((_, ctx) => answer(ctx)),
  );
  return registry;
}

const call = async (guard, options?) => (await createMCPFusionTester(guarded(guard), options).callTool('who')).data;
const bearer = (token) => ({ headers: { Authorization: `Bearer ${token}` } });
const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;
const claims = (changes?) => ({ sub: 'ada', iss: issuer, aud: audience, exp: inSeconds(600), ...changes });
const sign = (changes?, secret = SECRET) =>
  new SignJWT(claims(changes)).setProtectedHeader({ alg: 'HS256' }).sign(new TextEncoder().encode(secret));
const signWithKey = () => new SignJWT(claims()).setProtectedHeader({ alg: 'ES256' }).sign(privateKey);

async function callOverHttp(handler, headers = {}) {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'who' } });
  const request = new Request('http://localhost/', {
    method: 'POST',
    body,
    headers: { 'content-type': 'application/json', ...headers },
  });
  return (await (await handler(request)).json()).result.content[0].text;
}

describe('requireJwt', () => {
  const guard = requireJwt({ secret: () => requireCredential('SECRET'), issuer, audience });
  const credentials = { SECRET };

  test('a valid token gives its claims', async () => {
    expect(await call(guard, { credentials, ...bearer(await sign({ role: 'admin' })) })).toMatchObject({
      sub: 'ada',
      role: 'admin',
    });
  });

  test.each([
    ['expired', () => sign({ exp: inSeconds(-60) })],
    ['not yet valid', () => sign({ nbf: inSeconds(600) })],
    ['without an expiry', () => sign({ exp: undefined })],
    ['without a subject', () => sign({ sub: undefined })],
    ['for another audience', () => sign({ aud: 'other' })],
    ['from another issuer', () => sign({ iss: 'https://other.example' })],
    ['signed with another secret', () => sign({}, 'o'.repeat(32))],
    ['signed in another way', signWithKey],
    ['unsigned', () => new UnsecuredJWT(claims()).encode()],
    ['missing', () => ''],
  ])('a token that is %s is refused', async (_, make) => {
    expect(await call(guard, { credentials, ...bearer(await make()) })).toContain('code="UNAUTHORIZED"');
  });

  test('no text passes for a token', async () => {
    const tokens = fc.array(
      fc.oneof(
        fc.string(),
        fc.base64String(),
        fc.json().map((json) => Buffer.from(json).toString('base64url')),
      ),
      { maxLength: 4 },
    );
    const property = fc.asyncProperty(tokens, async (parts) => {
      expect(await call(guard, { credentials, ...bearer(parts.join('.')) })).toContain('code="UNAUTHORIZED"');
    });
    await fc.assert(property, { seed: 1 });
  });

  test('a public key or a key set verifies, and never serves as a secret', async () => {
    await using provider = await startBackend(async () => ({ keys: [await exportJWK(publicKey)] }));
    const pem = await exportSPKI(publicKey);
    for (const key of [{ publicKey: pem.replaceAll('\n', '\r\n'), algorithm: 'ES256' }, { jwksUri: provider.url }]) {
      const withKey = requireJwt({ ...key, issuer, audience });
      expect(await call(withKey, bearer(await signWithKey()))).toMatchObject({ sub: 'ada' });
      expect(await call(withKey, bearer(await sign({}, pem)))).toContain('UNAUTHORIZED');
    }
  });

  test('scopes and claims are demanded of a token and of the gateway alike', async () => {
    const strict = requireJwt({ secret: SECRET, issuer, scopes: ['read'], requiredClaims: ['org'] });
    const granted = { scope: 'write read', org: 'acme' };
    expect(await call(strict, bearer(await sign(granted)))).toMatchObject(granted);
    expect(await call(strict, bearer(await sign({ ...granted, scope: 'read:some' })))).toContain(
      'lacks the scope read',
    );
    expect(await call(strict, { principal: { kind: 'jwt', claims: claims(granted) } })).toMatchObject({ sub: 'ada' });
    const fromElsewhere = { kind: 'jwt', claims: claims({ ...granted, iss: 'https://other.example' }) };
    expect(await call(strict, { principal: fromElsewhere })).toContain('FORBIDDEN');
    expect(await call(strict, { principal: { kind: 'token' } })).toContain('FORBIDDEN');
  });

  test.each([
    [{ secret: 's'.repeat(31) }, '32 bytes'],
    [{ secret: undefined }, '32 bytes'],
    [{ secret: SECRET, audience: undefined }, '"audience"'],
    [{ jwksUri: issuer, issuer }, 'takes { jwksUri, issuer, audience }'],
    [{ jwksUri: 'http://login.example', issuer, audience }, 'Use https'],
  ])('%o is refused at once', (options, message) => {
    expect(() => requireJwt(options)).toThrow(message);
  });
});

describe('requireApiKey', () => {
  const guard = requireApiKey({
    keys: () => ({ ci: 'key-ci\r\n', unset: undefined, blank: ' ' }),
    hashedKeys: { ops: hash('sha256', 'key-ops').toUpperCase() },
    validator: async (key) => (key === 'key-db' ? { id: 'db' } : { valid: false }),
  });

  test.each(['ci', 'ops', 'db'])('the key of %s names its owner, in either header', async (id) => {
    expect(await call(guard, { headers: { 'X-API-Key': `key-${id}` } })).toEqual({ id });
    expect(await call(guard, bearer(`key-${id}`))).toEqual({ id });
  });

  test.each(['', ' ', 'undefined', 'key-c', 'KEY-CI', hash('sha256', 'key-ops')])('"%s" is refused', async (key) => {
    expect(await call(guard, { headers: { 'x-api-key': key } })).toContain('UNAUTHORIZED');
  });
});

describe('requireAuth', () => {
  /** Each answer of the token endpoint is taken from `answers`. */
  async function startProvider() {
    const answers = [];
    let codes = 0;
    const backend = await startBackend(({ url }, response) => {
      if (url === '/.well-known/oauth-authorization-server') {
        return {
          issuer: backend.url,
          device_authorization_endpoint: `${backend.url}/device`,
          token_endpoint: `${backend.url}/token`,
        };
      }
      if (url === '/device') {
        return {
          device_code: `device-${++codes}`,
          user_code: `CODE-${codes}`,
          verification_uri: `${issuer}/device`,
          expires_in: 600,
        };
      }
      const { status = 200, ...body } = url === '/token' ? answers.shift() : { status: 404 };
      response.statusCode = status;
      return body;
    });
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(async () => {
      vi.useRealTimers();
      await backend[Symbol.asyncDispose]();
    });
    const polls = () => backend.requests.filter(({ url }) => url === '/token').map(({ body }) => body);
    return { answers, polls, options: { issuer: backend.url, clientId: 'agent' } };
  }
  const tokens = (name) => ({
    access_token: name,
    token_type: 'Bearer',
    expires_in: 300,
    refresh_token: `renew-${name}`,
  });
  const wait = (seconds) => vi.setSystemTime(Date.now() + seconds * 1000);

  test('a user signs in with a code, at the pace that the provider sets, and stays signed in', async () => {
    const { answers, polls, options } = await startProvider();
    const guard = requireAuth(options);
    answers.push(
      { status: 400, error: 'slow_down' },
      { error: 'authorization_pending' },
      tokens('first'),
      tokens('second'),
    );

    const prompt = await call(guard);
    expect(prompt).toMatch(/AUTH_REQUIRED.*login\.example\/device with the code CODE-1/s);
    expect(prompt).not.toContain('device-1');
    expect(await call(guard)).toContain('<retry_after>10 seconds');
    wait(9);
    expect([await call(guard), polls().length]).toEqual([expect.stringContaining('CODE-1'), 1]);
    wait(1);
    expect(await call(guard)).toContain('CODE-1');
    wait(10);
    expect(await call(guard)).toBe('first');

    wait(280);
    expect(await Promise.all([call(guard), call(guard)])).toEqual(['second', 'second']);
    expect(polls().slice(3)).toEqual([expect.stringContaining('refresh_token=renew-first')]);
  });

  test('a denial is reported, and an expired code, a revoked grant or signing out starts anew', async () => {
    const { answers, options } = await startProvider();
    const guard = requireAuth(options);
    answers.push(
      { status: 400, error: 'access_denied' },
      tokens('a'),
      { status: 400, error: 'invalid_grant' },
      tokens('b'),
    );
    await call(guard);
    expect(await call(guard)).toContain('access_denied');
    expect(await call(guard)).toContain('CODE-2');
    wait(600);
    expect([await call(guard), await call(guard)]).toEqual([expect.stringContaining('CODE-3'), 'a']);
    wait(300);
    expect(await call(guard)).toContain('CODE-4');
    await createMCPFusionTester(guarded(guard, ({ auth }) => auth.signOut())).callTool('who');
    expect(await call(guard)).toContain('CODE-5');
  });

  test("one principal's sign-in serves no other, and anonymous HTTP callers get none", async () => {
    const { answers, options } = await startProvider();
    const guard = requireAuth({ ...options, trustGateway: false });
    answers.push(tokens('of-ada'), tokens('of-local'));
    for (const caller of [{ principal: { id: 'ada' } }, {}]) {
      await call(guard, caller);
      expect(await call(guard, caller)).toMatch(/^of-/);
    }
    expect(await call(guard, { principal: { id: 'bob' } })).toContain('AUTH_REQUIRED');
    expect(await callOverHttp(createFetchHandler({ name: 'test', registry: guarded(guard) }))).toContain(
      'cannot tell its callers apart',
    );
  });
});

test.each([
  ['requireJwt', requireJwt({ secret: SECRET }), { sub: 'p1' }],
  ['requireApiKey', requireApiKey({ keys: ['key'] }), { id: 'p1' }],
])("%s accepts the gateway's principal, and no other", async (_, guard, added) => {
  const principal = { kind: 'token', id: 'p1', name: 'p1', tenantId: 't' };
  expect(await call(guard, { principal })).toEqual(added);
  expect(await call(guard, { principal: { ...principal, kind: 'anonymous' } })).toContain('UNAUTHORIZED');
  const selfHosted = createFetchHandler({ name: 'test', registry: guarded(guard), authenticate: () => principal });
  expect(await callOverHttp(selfHosted)).toContain('UNAUTHORIZED');
});
