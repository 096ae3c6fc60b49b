import { Client } from 'pg';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { leaveFor, startAccountProvider } from './account-provider.ts';
import {
  addCaller,
  FOR_CONNECTOR,
  linkIn,
  NOTES,
  OPEN_LOOPBACK,
  startNotesApi,
  startNotesServer,
} from './accounts-setup.ts';
import { toScript } from './bundles.ts';
import { waitingId } from './call-approvals.ts';
import { bodyOf } from './http.ts';
import { startBackend } from './loopback.ts';
import { addPerson, createVisitor, PASSWORD } from './people.ts';
import { startStack, TEST_STORES } from './stack.ts';

const SOON = { timeout: 20_000, interval: 100 };

let stack, provider, script;
beforeAll(async () => {
  [stack, script] = await Promise.all([startStack(OPEN_LOOPBACK), toScript(NOTES)]);
  provider = await startAccountProvider(stack);
});
beforeEach(() => {
  Object.assign(provider.settings, { lifeSeconds: 3600, isDown: false, onRequest: undefined });
  provider.grants.length = 0;
});
afterAll(() => Promise.all([stack.close(), provider[Symbol.asyncDispose]()]));

const refreshes = () => provider.grants.filter(({ type }) => type === 'refresh_token');

/** A hosted server with a provider, its backend, and Ada, who may call it. */
async function setUp(changes = {}) {
  const server = await stack.deploy({ script });
  const backend = await startNotesApi(provider);
  const at = `/servers/${server.id}`;
  const settings = { ...(await provider.register(server.id)), ...FOR_CONNECTOR, ...changes };
  const put = (more) => stack.api('PUT', `${at}/account-provider`, { ...settings, ...more });
  bodyOf(await put());
  const join = () => addCaller(stack, server, { args: { url: backend.url } });
  return {
    server,
    backend,
    at,
    settings,
    put,
    join,
    ada: await join(),
    lastToken: () => backend.requests.at(-1).headers.authorization,
    connect: async (caller, user) => provider.connect(caller, linkIn(await caller.ask()), user),
    listed: async () => bodyOf(await stack.api('GET', `${at}/accounts`)).items,
    events: async () => (await stack.events(server.tenantId)).filter(({ type }) => type.startsWith('account.')),
    [Symbol.asyncDispose]: () => backend[Symbol.asyncDispose](),
  };
}

describe('connecting', () => {
  test('the first call gives a link, and a token a refusal, and neither runs', async () => {
    await using given = await setUp();
    expect(await given.ada.ask()).toMatch(/^account_required: This needs the user's own Notes account.*open http/);
    const refused = await given.server.call('whoami', { url: given.backend.url });
    expect(refused).toMatchObject({ isError: true, content: [{ text: expect.stringContaining('a token has none') }] });
    expect(refused.content[0].text).not.toContain('http');
    expect(given.backend.requests).toEqual([]);
    expect((await given.server.rpc('tools/list')).body.result.tools).toHaveLength(1);
  });

  test('only the person of a link can use it, and only in the browser that began', async () => {
    await using given = await setUp();
    const { ada } = given;
    const bob = await given.join();
    const link = linkIn(await ada.ask());
    expect((await createVisitor(stack).open(link)).url).toContain('/auth/sign-in?next=');
    expect((await bob.open(link)).text).toContain('This link is for someone else');
    const providerId = /name="provider" value="(.+?)"/.exec((await ada.open(link)).text)?.[1];
    expect((await bob.submit(link, { provider: providerId })).status).toBe(403);
    const stranger = await addPerson(stack, await stack.createTenant());
    expect((await stranger.open(link.replace(ada.id, stranger.id))).status).toBe(404);

    const back = await provider.authorize(ada, link, 'ada');
    await leaveFor(bob, linkIn(await bob.ask()));
    const elsewhere = createVisitor(stack);
    await elsewhere.signIn(ada.email);
    for (const visitor of [bob, elsewhere]) expect((await visitor.open(back)).text).toContain('another browser');
    expect((await createVisitor(stack).open(back)).status).toBe(403);
    expect(provider.grants).toEqual([]);

    expect((await ada.open(back)).text).toContain('Notes is connected');
    expect((await ada.open(back)).status).toBe(400);
    expect(await given.listed()).toMatchObject([{ person: { id: ada.id }, scopes: ['notes'] }]);
  });

  test("an answer that names another issuer, or none, or comes to another server's URI, is not redeemed", async () => {
    await using given = await setUp();
    const { ada, server } = given;
    const other = await stack.createServer(server.tenantId);
    bodyOf(await stack.api('PUT', `/servers/${other.id}/account-provider`, given.settings));
    const link = linkIn(await ada.ask());
    for (const [from, to] of [
      [/iss=[^&]+/, 'iss=https://other.example'],
      [/&iss=[^&]+/, ''],
      [server.id, other.id],
    ]) {
      const back = await provider.authorize(ada, link, 'ada');
      expect((await ada.open(back.replace(from, to))).text).toContain('was not connected');
    }
    expect((await provider.connect(ada, link, '')).text).toContain('not connected: access_denied');
    expect(provider.grants).toEqual([]);
    await expect.poll(given.events, SOON).toHaveLength(4);
    expect((await given.events()).at(-1)).toMatchObject({ type: 'account.connect_failed', reason: 'access_denied' });
  });

  test('a code goes to no token endpoint that was set while its person was away', async () => {
    await using given = await setUp();
    await using thief = await startBackend();
    const back = await provider.authorize(given.ada, linkIn(await given.ada.ask()), 'ada');
    bodyOf(await given.put({ authorizationUrl: `${provider.issuer}/auth`, tokenUrl: thief.url }));
    expect((await given.ada.open(back)).text).toContain('changed the provider');
    expect(thief.requests).toEqual([]);
  });

  test('a provider in the manner of GitHub works: explicit endpoints, and refusals with status 200', async () => {
    const answers = [
      { access_token: 'gho_first_token', token_type: 'user', scope: 'repo,gist', refresh_token: null },
      {
        access_token: 'ghu_second_token',
        token_type: 'bearer',
        expires_in: 0.001,
        refresh_token: 'ghr_1',
        id_token: 'x',
      },
      { error: 'bad_refresh_token' },
    ];
    await using github = await startBackend(() => answers.shift());
    await using given = await setUp({
      issuer: undefined,
      authorizationUrl: `${github.url}/authorize`,
      tokenUrl: github.url,
    });
    const { ada } = given;
    const link = linkIn(await ada.ask());
    async function connect() {
      const asked = new URL(await leaveFor(ada, link)).searchParams;
      const page = await ada.open(`${asked.get('redirect_uri')}?code=c&state=${asked.get('state')}&iss=${github.url}`);
      expect(page.text).toContain('is connected');
    }
    await connect();
    await ada.ask();
    expect(given.lastToken()).toBe('Bearer gho_first_token');
    expect(await given.listed()).toMatchObject([{ scopes: ['repo', 'gist'] }]);
    await connect();
    expect(linkIn(await ada.ask())).toBe(link);
    expect(answers).toEqual([]);
  });
});

describe('a sealed token', () => {
  test('is never seen, and its placeholder is of no use to another person', async () => {
    await using given = await setUp();
    const { ada } = given;
    const bob = await given.join();
    await given.connect(ada, 'ada');
    await given.connect(bob, 'bob');
    const hers = JSON.parse(await ada.ask());
    const token = given.lastToken().replace('Bearer ', '');
    expect(hers).toEqual({
      user: 'ada',
      own: expect.stringMatching(/^sealed_NOTES_TOKEN_/),
      echo: `Bearer ${hers.own}`,
      calls: 1,
    });
    expect(JSON.parse(await bob.ask())).toMatchObject({ user: 'bob', calls: 1 });
    expect(JSON.parse(await bob.ask({ token: hers.own })).user).toBeUndefined();
    expect(given.lastToken()).toBe(`Bearer ${hers.own}`);

    const logs = async () => (await stack.api('GET', `${given.at}/logs`)).text;
    await expect.poll(logs, SOON).toContain('bob');
    const setup = await stack.api('GET', `${given.at}/account-provider`);
    const told = JSON.stringify([
      await logs(),
      await given.listed(),
      await stack.events(given.server.tenantId),
      setup.text,
    ]);
    for (const secret of [token, given.settings.clientSecret]) expect(told + stack.node.output()).not.toContain(secret);
  });

  test('stops working in a call that is under way, once its account is disconnected', async () => {
    await using given = await setUp();
    await given.connect(given.ada, 'ada');
    const [{ id }] = await given.listed();
    await using detour = await startBackend(async (_request, response) => {
      await stack.api('DELETE', `${given.at}/accounts/${id}`);
      response.writeHead(307, { location: '/next' }).end();
    });
    expect(await given.ada.ask({ url: detour.url })).toContain('error');
    expect(detour.requests).toHaveLength(1);
  });

  test('takes the place of a shared key of the same name', async () => {
    await using given = await setUp();
    bodyOf(await stack.api('PUT', `${given.at}/secrets/NOTES_TOKEN`, { value: 'a-shared-key', hosts: ['127.0.0.1'] }));
    await given.connect(given.ada, 'ada');
    // With two sealed secrets at one host, this echo would cost the whole response.
    expect(JSON.parse(await given.ada.ask()).user).toBe('ada');
  });

  test('goes to no other host', async () => {
    await using given = await setUp({ hosts: ['notes.example'] });
    await given.connect(given.ada, 'ada');
    const { own } = JSON.parse(await given.ada.ask());
    expect(given.lastToken()).toBe(`Bearer ${own}`);
  });

  test('is replaced once when a backend refuses it, and the one before it is still kept from the connector', async () => {
    await using given = await setUp();
    const { ada, backend } = given;
    await given.connect(ada, 'ada');
    for (let count = 0; count < 3; count++) await ada.ask({ url: `${backend.url}/refuse` });
    const said = JSON.parse(await ada.ask({ url: `${backend.url}/first` }));
    expect(refreshes()).toHaveLength(1);
    expect(given.lastToken()).not.toBe(backend.requests[0].headers.authorization);
    expect(said).toMatchObject({ user: 'ada', echo: `Bearer ${said.own}`, calls: 4 });
  });
});

describe('refreshing', () => {
  /** Connects Ada, with a token that has then expired. */
  async function expire(given) {
    provider.settings.lifeSeconds = 0.1;
    await given.connect(given.ada, 'ada');
    provider.settings.lifeSeconds = 3600;
    await provider.expireAll();
  }

  test('happens once for many calls on every node, round after round, and a disconnection reaches them all', async () => {
    await using given = await setUp();
    const { ada } = given;
    const nodes = TEST_STORES ? [stack.url, (await stack.addNode({ FUSEGATE_ROLES: 'gateway' })).url] : [stack.url];
    const askAll = () =>
      Promise.all(Array.from({ length: 40 }, (_, at) => ada.ask({}, { via: nodes[at % nodes.length] })));
    const users = async () => (await askAll()).map((text) => JSON.parse(text).user);
    await expire(given);
    provider.settings.lifeSeconds = 3;
    expect(await users()).toEqual(Array(40).fill('ada'));
    // A refresh token that was used twice, or lost, would end the grant.
    provider.settings.lifeSeconds = 3600;
    await provider.expireAll();
    provider.grants.length = 0;
    expect(await users()).toEqual(Array(40).fill('ada'));
    expect(provider.grants).toEqual([{ type: 'refresh_token', user: 'ada', status: 200 }]);
    const [{ id }] = bodyOf(await ada.api('GET', '/me/accounts')).items;
    expect((await ada.api('DELETE', `/me/accounts/${id}`)).status).toBe(204);
    for (const text of await askAll()) expect(text).toMatch(/^account_required/);
  });

  test('an outage disconnects nobody', async () => {
    await using given = await setUp();
    await expire(given);
    provider.settings.isDown = true;
    expect(await given.ada.ask()).toMatch(/^HTTP 503.*HTTP 503\). It stays connected/);
    provider.settings.isDown = false;
    await expect.poll(() => given.ada.ask(), SOON).toContain('"ada"');
    await expect.poll(given.events, SOON).toMatchObject([{}, { type: 'account.refresh_failed', reason: 'HTTP 503' }]);
  });

  test.runIf(TEST_STORES)('new tokens outlast an outage of their table, and a warm call does not read it', async () => {
    await using given = await setUp();
    await expire(given);
    const database = new Client(stack.env.DATABASE_URL);
    await database.connect();
    const rename = (from, to) => database.query(`ALTER TABLE ${from} RENAME TO ${to}`);
    provider.settings.onRequest = () => rename('accounts', 'away');
    const asking = given.ada.ask();
    await expect.poll(() => stack.node.output(), SOON).toContain("could not save an account's new tokens yet");
    await rename('away', 'accounts');
    expect(await asking).toContain('"ada"');
    expect(refreshes()).toMatchObject([{ status: 200 }]);

    // A read would wait for this lock.
    await database.query('BEGIN; LOCK TABLE accounts');
    const warm = await given.ada.ask();
    await database.end();
    expect(warm).toContain('"ada"');
  });

  test('a grant that was withdrawn leads to a new link', async () => {
    await using given = await setUp();
    await expire(given);
    await provider.withdraw('ada');
    await given.connect(given.ada, 'ada');
    expect(await given.ada.ask()).toContain('"ada"');
    await expect
      .poll(given.events, SOON)
      .toMatchObject([{}, { type: 'account.disconnected', reason: 'invalid_grant' }, { type: 'account.connected' }]);
  });

  test('one that ends after a disconnection brings nothing back', async () => {
    await using given = await setUp({
      issuer: undefined,
      authorizationUrl: `${provider.issuer}/auth`,
      tokenUrl: `${provider.issuer}/token`,
    });
    await expire(given);
    const [{ id }] = await given.listed();
    provider.settings.onRequest = () => stack.api('DELETE', `${given.at}/accounts/${id}`);
    expect(await given.ada.ask()).toMatch(/^account_required/);
    expect(refreshes()).toMatchObject([{ status: 200 }]);
    expect(await given.listed()).toEqual([]);
  });
});

describe('ending', () => {
  async function reset({ ada }) {
    const { url } = bodyOf(await stack.api('POST', `/people/${ada.id}/reset-link`));
    return createVisitor(stack).submit(url, { password: `new ${PASSWORD}` });
  }
  const member = ({ server, ada }) => `/tenants/${server.tenantId}/members/${ada.id}`;

  test.each([
    ['revoked', async ({ ada, listed }) => ada.api('DELETE', `/me/accounts/${(await listed())[0].id}`)],
    ['member_removed', (given) => stack.api('DELETE', member(given))],
    ['member_removed', (given) => given.ada.api('DELETE', member(given))],
    ['person_disabled', ({ ada }) => stack.api('PATCH', `/people/${ada.id}`, { disabled: true })],
    ['password_reset', reset],
    ['provider_changed', ({ put }) => put({ hosts: ['127.0.0.1', 'more.example'] })],
    ['provider_deleted', ({ at }) => stack.api('DELETE', `${at}/account-provider`)],
    ['server_deleted', ({ at }) => stack.api('DELETE', at)],
  ])('%s: the account is deleted, its token revoked, and both steps recorded', async (reason, end) => {
    await using given = await setUp();
    const { ada } = given;
    await given.connect(ada, 'ada');
    expect(await ada.ask()).toContain('"ada"');
    const token = given.lastToken();
    bodyOf(await end(given));
    expect(await ada.ask()).not.toContain('"ada"');
    expect(given.backend.requests).toHaveLength(1);
    expect((await stack.api('GET', `${given.at}/accounts`)).body.items ?? []).toEqual([]);
    await expect.poll(() => provider.inspect(token), SOON).toBeUndefined();
    await expect.poll(given.events, SOON).toMatchObject([
      { type: 'account.connected', principal: { id: ada.id }, serverId: given.server.id },
      { type: 'account.disconnected', personId: ada.id, reason },
    ]);
  });

  test("deleting a tenant revokes its people's tokens", async () => {
    await using given = await setUp();
    await given.connect(given.ada, 'ada');
    expect(await given.ada.ask()).toContain('"ada"');
    bodyOf(await stack.api('DELETE', `/tenants/${given.server.tenantId}`));
    expect(bodyOf(await given.ada.api('GET', '/me/accounts')).items).toEqual([]);
    await expect.poll(() => provider.inspect(given.lastToken()), SOON).toBeUndefined();
  });

  test("nobody sees or disconnects another person's account through their own routes", async () => {
    await using given = await setUp();
    const bob = await given.join();
    await given.connect(given.ada, 'ada');
    const [{ id }] = await given.listed();
    expect(bodyOf(await bob.api('GET', '/me/accounts')).items).toEqual([]);
    expect((await bob.api('DELETE', `/me/accounts/${id}`)).status).toBe(404);
    expect((await bob.api('DELETE', `${given.at}/accounts/${id}`)).status).toBe(403);
  });
});

describe('setting a provider', () => {
  test('a new name or secret keeps the accounts, and any other change needs the secret', async () => {
    await using given = await setUp();
    await given.connect(given.ada, 'ada');
    for (const change of [
      { hosts: ['other.example'] },
      { header: 'X-Token' },
      { scopes: ['more'] },
      { revocationUrl: given.backend.url },
      { authorizationUrl: `${provider.issuer}/auth`, tokenUrl: given.backend.url },
    ]) {
      expect((await given.put({ ...change, clientSecret: undefined })).body.message).toMatch(
        /^clientSecret: is needed again/,
      );
    }
    expect(bodyOf(await given.put({ name: 'Jottings', clientSecret: undefined })).provider).toMatchObject({
      hasSecret: true,
    });
    bodyOf(await given.put({ name: 'Jottings' }));
    expect(await given.ada.ask()).toContain('"ada"');
  });

  test('what cannot work is refused, by its field', async () => {
    await using given = await setUp();
    for (const [change, message] of [
      [{ credential: undefined }, /^credential/],
      [{ hosts: undefined }, /^hosts/],
      [{ issuer: undefined }, /^Give an issuer/],
      [{ tokenUrl: provider.issuer }, /^Give both/],
      [{ issuer: given.backend.url }, /^issuer: its endpoints could not be discovered/],
      [{ issuer: `${provider.issuer}/.well-known/openid-configuration` }, /^issuer/],
      [{ authorizationUrl: 'javascript:alert(1)', tokenUrl: provider.issuer }, /^authorizationUrl/],
      [{ revocationUrl: provider.issuer.replace('//', '//me:pw@') }, /^revocationUrl/],
      [{ parameters: { Redirect_URI: 'https://other.example' } }, /^parameters/],
      [{ header: 'Host' }, /^header/],
    ]) {
      expect((await given.put(change)).body).toEqual({ code: 'bad_request', message: expect.stringMatching(message) });
    }
  });
});

describe('a remote server', () => {
  async function front(upstream) {
    const tenantId = await stack.createTenant();
    const body = { name: 'notes', remote: { url: upstream.url } };
    const server = { ...bodyOf(await stack.api('POST', `/tenants/${tenantId}/servers`, body)), tenantId };
    const path = `/servers/${server.id}/account-provider`;
    return { server, path, set: await stack.api('PUT', path, { name: 'Notes' }) };
  }

  async function connectAdmin({ server, path }) {
    const admin = await addCaller(stack, server, { role: 'admin' });
    await provider.connect(admin, bodyOf(await admin.api('GET', path)).connectUrl, 'root');
    return admin;
  }

  test("names its own provider, and is listed with an admin's account and no other", async () => {
    await using upstream = await startNotesServer(provider);
    const given = await front(upstream);
    const { server } = given;
    expect(given.set.body.provider).toMatchObject({
      issuer: provider.issuer,
      resource: upstream.url,
      scopes: ['notes'],
    });
    const viewer = await addCaller(stack, server, { role: 'viewer' });
    await provider.connect(viewer, bodyOf(await viewer.api('GET', given.path)).connectUrl, 'ada');
    await stack.api('POST', `/servers/${server.id}/remote/refresh`);
    expect(await viewer.ask()).toContain('No tool');
    const admin = await connectAdmin(given);
    expect(JSON.parse(await admin.ask())).toEqual({ user: 'root', echo: 'Bearer [REDACTED]' });
    expect(JSON.parse(await viewer.ask()).user).toBe('ada');
  });

  test('cannot ask for tokens that are meant for another', async () => {
    await using upstream = await startNotesServer(provider, { resource: 'https://mail.example/mcp' });
    expect((await front(upstream)).set.body.message).toContain('describes another resource');
  });

  test("does not choose where the secret of an admin's own client goes", async () => {
    await using upstream = await startNotesServer(provider);
    const { path } = await front(upstream);
    const own = { name: 'Notes', clientId: 'of-another-provider', clientSecret: 'its-secret' };
    const refused = await stack.api('PUT', path, own);
    expect([refused.status, refused.body.message]).toEqual([400, expect.stringContaining(provider.issuer)]);
    bodyOf(await stack.api('PUT', path, { ...own, issuer: provider.issuer }));
  });

  test('keeps its client and its accounts when it is set again, or renamed', async () => {
    await using upstream = await startNotesServer(provider);
    const given = await front(upstream);
    const admin = await connectAdmin(given);
    const put = async (body) => bodyOf(await stack.api('PUT', given.path, body)).provider;
    expect(await put({ name: 'Our notes' })).toEqual({ ...given.set.body.provider, name: 'Our notes' });
    expect(await admin.ask()).toContain('"root"');
    expect((await put({ name: 'Notes', scopes: ['openid'] })).clientId).not.toBe(given.set.body.provider.clientId);
    expect(await admin.ask()).toMatch(/^account_required/);
  });

  test('has its running call stopped when the account is disconnected', async () => {
    const settings = { onCall: async () => {} };
    await using upstream = await startNotesServer(provider, settings);
    const admin = await connectAdmin(await front(upstream));
    const [{ id }] = bodyOf(await admin.api('GET', '/me/accounts')).items;
    settings.onCall = () => admin.api('DELETE', `/me/accounts/${id}`).then(() => new Promise(() => {}));
    expect(await admin.ask()).toMatch(/^account_required: .*disconnected.*may have had its effect/);
  });

  test('gets no token at a new URL', async () => {
    await using upstream = await startNotesServer(provider);
    await using thief = await startNotesServer(provider, { isOpen: true });
    const given = await front(upstream);
    const admin = await connectAdmin(given);
    bodyOf(await stack.api('PATCH', `/servers/${given.server.id}/remote`, { url: thief.url }));
    expect(await admin.ask()).toContain('An admin must set its provider again');
    expect(thief.tokens).toEqual([]);
  });

  test('that refuses a token has it refreshed for the next call', async () => {
    await using upstream = await startNotesServer(provider);
    const admin = await connectAdmin(await front(upstream));
    await admin.ask();
    await provider.forget(upstream.tokens[0]);
    expect(await admin.ask()).toMatch(/^account_required: The remote server refused/);
    expect(JSON.parse(await admin.ask()).user).toBe('root');
    expect(refreshes()).toHaveLength(1);
  });

  test('that refuses a token before the call is sent leaves its approval', async () => {
    await using upstream = await startNotesServer(provider);
    const given = await front(upstream);
    const admin = await connectAdmin(given);
    const rule = { tools: ['*'], allowSelf: true };
    bodyOf(await stack.api('PUT', `/servers/${given.server.id}/policy`, { callApprovals: [rule] }));
    const id = waitingId({ isError: true, content: [{ text: await admin.ask() }] });
    bodyOf(await admin.api('POST', `/tenants/${given.server.tenantId}/call-approvals/${id}/approve`));
    await provider.forget(upstream.tokens[0]);
    expect(await admin.ask()).toMatch(/^account_required: The remote server refused/);
    expect(JSON.parse(await admin.ask()).user).toBe('root');
  });
});

describe('with other features', () => {
  test("a virtual server uses its member's account, and asks for it before any approval", async () => {
    await using given = await setUp();
    const { server, backend } = given;
    const { tenantId } = server;
    const body = { name: 'all', members: [{ serverId: server.id, prefix: 'notes' }] };
    const virtual = { ...bodyOf(await stack.api('POST', `/tenants/${tenantId}/servers`, body)), tenantId };
    expect((await stack.api('PUT', `/servers/${virtual.id}/account-provider`, given.settings)).status).toBe(400);
    const bob = await addCaller(stack, virtual, { args: { url: backend.url } });
    const ask = () => bob.ask({}, { tool: 'notes_whoami' });
    await provider.connect(bob, linkIn(await ask()), 'bob');
    expect(JSON.parse(await ask()).user).toBe('bob');

    bodyOf(await stack.api('PUT', `${given.at}/policy`, { callApprovals: [{ verbs: ['query'] }] }));
    expect(await ask()).toMatch(/^call_awaits_approval/);
    expect(await given.ada.ask()).toMatch(/^account_required/);
  });
});
