import { randomBytes } from 'node:crypto';
import { exportJWK, exportSPKI, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { afterAll, describe, expect, test } from 'vitest';
import { withTools } from './bundles.ts';
import { bodyOf, send } from './http.ts';
import { startBackend } from './loopback.ts';
import { startStack, TEST_STORES } from './stack.ts';

const stack = await startStack({
  env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32', FUSEGATE_TRUSTED_PROXIES: '127.0.0.1/32' },
});
const via = TEST_STORES ? (await stack.addNode()).url : stack.url;
const ALGORITHMS = ['ES256', 'RS256', 'PS256', 'EdDSA'];
const pairs = Object.fromEntries(await Promise.all(ALGORITHMS.map(async (alg) => [alg, await generateKeyPair(alg)])));
const keys = await Promise.all(ALGORITHMS.map(async (kid) => ({ ...(await exportJWK(pairs[kid].publicKey)), kid })));
const jwks = await startBackend(({ url }, response) => (url === '/down' ? response.writeHead(500).end() : { keys }));
afterAll(() => Promise.all([stack.close(), jwks[Symbol.asyncDispose]()]));

const server = await stack.deploy(
  withTools(
    `f.query('who').handle((_input, ctx) => ({ ...ctx.principal, authorization: ctx.headers.authorization }))`,
    `f.mutation('refund').handle(() => 'done')`,
  ),
);
const ask = (token, { to = server, headers } = {}) => to.rpc('tools/list', {}, { token, via, headers });
const ping = async (token, options) => (await ask(token, options)).status;
const listed = async (token) => (await ask(token)).body.result?.tools.map(({ name }) => name);
const who = async (token) => JSON.parse((await server.call('who', {}, { token })).content[0].text);
const mint = async (settings) =>
  bodyOf(await stack.api('POST', `/servers/${server.id}/tokens`, { name: 'a', kind: 'agent', ...settings }));
const findToken = async (id) =>
  (await stack.api('GET', `/servers/${server.id}/tokens`)).body.items.find((token) => token.id === id);

describe('an agent token', () => {
  test('shows its last use, and warns of a pattern that matches nothing', async () => {
    const { id, token, lastUsedAt, warnings } = await mint({ tools: ['who', 'whom'] });
    expect([lastUsedAt, warnings]).toEqual([null, [expect.stringContaining('"whom"')]]);
    await ping(token);
    await expect.poll(async () => (await findToken(id)).lastUsedAt).toMatch(/^\d{4}-/);
  });

  test('is rotated with an overlap, into one with the same scope and length of life', async () => {
    const old = await mint({ readOnly: true, expiresAt: new Date(Date.now() + 86_400_000).toISOString() });
    const fresh = bodyOf(await stack.api('POST', `/tokens/${old.id}/rotate`));
    expect([await listed(old.token), await listed(fresh.token)]).toEqual([['who'], ['who']]);
    expect(Date.parse(fresh.expiresAt)).toBeGreaterThanOrEqual(Date.parse(old.expiresAt));
    expect(Date.parse((await findToken(old.id)).expiresAt)).toBeLessThanOrEqual(Date.now() + 3_600_000);
    expect((await stack.api('POST', `/tokens/${old.id}/rotate`)).status).toBe(409);

    bodyOf(await stack.api('POST', `/tokens/${fresh.id}/rotate`, { overlapSeconds: 0 }));
    await expect.poll(() => ping(fresh.token)).toBe(401);
  });

  test('for the API is rotated only by someone who holds its role', async () => {
    const make = async (role) =>
      bodyOf(await stack.api('POST', `/tenants/${server.tenantId}/tokens`, { name: role, role }));
    const [owner, admin] = [await make('owner'), await make('admin')];
    expect((await stack.api('POST', `/tokens/${owner.id}/rotate`, undefined, { token: admin.token })).status).toBe(403);
  });
});

describe('a JWT', async () => {
  const iss = 'https://issuer.example';
  const addIssuer = (settings, tenantId = server.tenantId) =>
    stack.api('POST', `/tenants/${tenantId}/issuers`, { jwksUrl: jwks.url, ...settings });
  const allow = async (entry, to = server) => bodyOf(await stack.api('POST', `/servers/${to.id}/access`, entry));
  const { id: issuerId } = bodyOf(await addIssuer({ issuer: iss }));
  await allow({ issuerId, claim: 'scope', value: 'read', tools: ['*'], readOnly: true });
  await allow({ issuerId, claim: 'groups', value: 'finance', tools: ['refund'] });
  const seconds = Math.floor(Date.now() / 1000);
  const good = { iss, sub: 'agent-7', aud: server.url, exp: seconds + 600, scope: 'profile read' };
  const sign = (claims, { alg = 'ES256', kid = alg, key = pairs[alg].privateKey } = {}) =>
    new SignJWT({ ...good, ...claims }).setProtectedHeader({ alg, kid }).sign(key);

  test.each(ALGORITHMS)('signed with %s names its principal', async (alg) => {
    expect(await who(await sign({}, { alg }))).toMatchObject({ kind: 'jwt', id: `${iss}#agent-7`, claims: good });
  });

  test('gets what its claims are mapped to, and no more', async () => {
    expect(await listed(await sign({ aud: ['other', server.url] }))).toEqual(['who']);
    expect(await listed(await sign({ groups: ['finance'] }))).toEqual(['who', 'refund']);
    expect(await ping(await sign({ scope: 'reader', groups: 'finance team' }))).toBe(403);
  });

  test.each([
    ['no audience', () => sign({ aud: undefined })],
    ['an empty audience', () => sign({ aud: [] })],
    ['a longer audience', () => sign({ aud: `${server.url}x` })],
    ['no expiry', () => sign({ exp: undefined })],
    ['a past expiry', () => sign({ exp: seconds - 1 })],
    ['a future start', () => sign({ nbf: seconds + 300 })],
    ['no subject', () => sign({ sub: undefined })],
    ['another issuer', () => sign({ iss: `${iss}/` })],
    ["a stranger's key", async () => sign({}, { key: (await generateKeyPair('ES256')).privateKey })],
    ['an unknown key id', () => sign({}, { kid: 'other' })],
    ['no signature', () => new UnsecuredJWT(good).encode()],
    ['its signature cut off', async () => (await sign({})).replace(/[^.]+$/, '')],
    [
      'the public key as a secret',
      async () => sign({}, { alg: 'HS256', kid: 'RS256', key: Buffer.from(await exportSPKI(pairs.RS256.publicKey)) }),
    ],
    ['no JSON in it', () => 'a.b.c'],
  ])('with %s is refused', async (_name, make) => expect(await ping(await make())).toBe(401));

  test('for one server is refused at another, even once it is remembered', async () => {
    const sibling = await stack.createServer(server.tenantId);
    const entry = await allow({ issuerId, tools: ['*'] }, sibling);
    const [mine, theirs] = [await sign({}), await sign({ aud: sibling.url })];
    expect([await ping(mine), await ping(mine, { to: sibling }), await ping(theirs, { to: sibling })]).toEqual([
      200, 401, 200,
    ]);
    await stack.api('DELETE', `/servers/${sibling.id}/access/${entry.id}`);
    await expect.poll(() => ping(theirs, { to: sibling })).toBe(403);
  });

  test("of a shared audience ends with its issuer, and another tenant's list cannot name that issuer", async () => {
    const { id } = bodyOf(await addIssuer({ issuer: 'second', audience: 'api://tools' }));
    await allow({ issuerId: id, tools: ['who'] });
    await expect(allow({ issuerId: id, tools: ['*'] }, await stack.createServer())).rejects.toThrow('HTTP 404');
    const token = await sign({ iss: 'second', aud: 'api://tools' });
    expect(await ping(token)).toBe(200);
    await stack.api('DELETE', `/tenants/${server.tenantId}/issuers/${id}`);
    await expect.poll(() => ping(token)).toBe(401);
  });

  test('that the gateway signed for a connector is no credential', async () => {
    expect((await addIssuer({ issuer: stack.url, jwksUrl: `${stack.url}/.well-known/jwks.json` })).status).toBe(400);
    expect(await ping((await who(server.token)).authorization.slice('Bearer '.length))).toBe(401);
  });

  test("waits for an issuer's keys that are down, without asking for them at each try", async () => {
    const { id } = bodyOf(await addIssuer({ issuer: 'down', jwksUrl: `${jwks.url}/down` }));
    await allow({ issuerId: id, tools: ['*'] });
    const token = await sign({ iss: 'down' });
    await expect.poll(() => ping(token)).toBe(503);
    for (let n = 0; n < 20; n++) await ping(token);
    expect(jwks.requests.filter(({ url }) => url === '/down').length).toBeLessThan(10);
    expect(stack.node.output().split("could not read an issuer's keys").length).toBeLessThan(10);
  });
});

test('an address that guesses is throttled, while its valid tokens and other addresses still pass', async () => {
  const guess = () => `fg_agent_${randomBytes(32).toString('hex')}`;
  const from = (address) => ({ headers: { 'x-forwarded-for': address } });
  const free = await Promise.all(Array.from({ length: 30 }, (_, n) => ping(guess(), from(`2001:db8::${n}`))));
  expect(new Set(free)).toEqual(new Set([401]));

  const guesser = from('2001:db8::ffff');
  const [unseen, revoked] = [await mint(), await mint()];
  await stack.api('DELETE', `/tokens/${revoked.id}`);
  const flood = Array.from({ length: 100 }, () => ask(guess(), guesser));
  expect(
    await Promise.all([
      ping(unseen.token, guesser),
      ping(revoked.token, guesser),
      ping(guess(), from('2001:db8:1::1')),
    ]),
  ).toEqual([200, 401, 401]);
  for (const { status, headers } of await Promise.all(flood))
    expect([status, headers.has('retry-after')]).toEqual([429, true]);
  expect((await send('POST', `${via}/mcp/${server.id}`, { body: {}, ...guesser })).status).toBe(401);
});
