import { generateKeyPairSync, sign } from 'node:crypto';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { Client } from 'pg';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { toScript, withTools } from './bundles.ts';
import { waitingId } from './call-approvals.ts';
import { CLIENTS } from './clients.ts';
import { bodyOf, send } from './http.ts';
import { startIdentityProvider } from './identity-provider.ts';
import { startBackend } from './loopback.ts';
import { addPerson, connectAgent, createVisitor, PASSWORD } from './people.ts';
import { startServices } from './services.ts';
import { startStack, TEST_STORES } from './stack.ts';
import { modernRequest } from './streams.ts';

const patiently = { timeout: 30_000, interval: 100 };
const REFUND = { invoice: 'INV-private', cents: 4500 };

const opened = new AsyncDisposableStack();
let stack, ledger, code, tenantId, admin, colleague;

beforeAll(async () => {
  ledger = opened.use(await startBackend());
  const book = (what) =>
    `await fetch('${ledger.url}/' + ctx.principal.id, { method: 'POST', body: JSON.stringify(${what}) }).then((answer) => answer.text())`;
  const script = await toScript(
    withTools(
      `f.mutation('billing.refund').withString('invoice', 'Id').withNumber('cents', 'Sum')
        .handle(async (input, ctx) => (${book('input')}, 'refunded'))`,
      `f.query('billing.list').handle(() => 'listed')`,
      `f.action('billing.close').handle(async (_, ctx) => {
        const requestedSchema = { type: 'object', properties: { name: { type: 'string' } } };
        await ctx.mcp.elicit('first', { message: 'First?', requestedSchema });
        await ctx.mcp.elicit('second', { message: 'Second?', requestedSchema });
        return (${book(`'closed'`)}, 'closed');
      })`,
    ),
  );
  code = { script };
  stack = opened.use(await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } }));
  tenantId = await stack.createTenant();
  [admin, colleague] = [await addPerson(stack, tenantId, 'admin'), await addPerson(stack, tenantId, 'admin')];
});
afterAll(() => opened.disposeAsync());

const api = async (method, path, body?) => bodyOf(await stack.api(method, path, body));
const setPolicy = (server, policy) => api('PUT', `/servers/${server.id}/policy`, policy);
const at = (id, verb = '') => `/tenants/${tenantId}/call-approvals/${id}${verb}`;
const approve = async (id, person = admin) => bodyOf(await person.api('POST', at(id, '/approve')));
const read = async (id, person = admin) => bodyOf(await person.api('GET', at(id)));
const textOf = (result) => result.content[0].text;
const refund = (server, args: object = REFUND, options = {}) => server.call('billing_refund', args, options);
const runsOf = (principalId) =>
  ledger.requests.filter(({ url }) => url === `/${principalId}`).map(({ body }) => JSON.parse(body));
const eventsOf = async (id) => (await stack.events(tenantId)).filter((event) => event.callApproval?.id === id);

async function deploy(rule: object = {}, policy = {}, inTenant = tenantId) {
  const server = await stack.deploy(code, { tenantId: inTenant });
  await setPolicy(server, { callApprovals: [{ verbs: ['mutation', 'action'], ...rule }], ...policy });
  return server;
}

describe('a call that needs approval', () => {
  test.each(CLIENTS)('waits, then runs once, in $name without elicitation', async ({ connect }) => {
    const server = await deploy();
    await using client = await connect(server);
    const call = () => client.callTool({ name: 'billing_refund', arguments: REFUND });
    const result = await call();
    const id = waitingId(result);
    expect(textOf(result)).toContain(`\n${stack.url}/app${at(id)}\n`);
    expect(runsOf(server.tokenId)).toEqual([]);
    expect(JSON.parse((await read(id)).argumentsJson)).toEqual(REFUND);

    await approve(id);
    expect(textOf(await call())).toBe('refunded');
    const next = waitingId(await call());
    expect(runsOf(server.tokenId)).toEqual([REFUND]);
    expect(await read(id)).toMatchObject({ status: 'used', argumentsJson: null, deciderId: admin.id });
    expect((await read(next)).sameCallRanAt).toBe((await read(id)).usedAt);
  });

  test('is matched by pattern and verb, and the others run', async () => {
    const server = await deploy({ tools: ['billing.l*', 'billing_refund'], verbs: ['mutation'] });
    expect(textOf(await server.call('billing_list'))).toBe('listed');
    expect(waitingId(await server.call('billing.refund', REFUND))).toBe(waitingId(await refund(server)));
    const { warnings } = await setPolicy(server, { callApprovals: [{ tools: ['billing.list', 'biling.*'] }] });
    expect(warnings).toEqual([expect.stringContaining('biling.*')]);
    waitingId(await server.call('billing_list'));
    expect((await stack.api('PUT', `/servers/${server.id}/policy`, { callApprovals: [{}] })).status).toBe(400);
  });

  test('runs once of 100 concurrent retries, on two gateways in production, and the rest spend no limit', async () => {
    const server = await deploy({}, { limits: [{ limit: 2, period: 'day' }] });
    const other = TEST_STORES && (await stack.addNode({ FUSEGATE_ROLES: 'gateway' }));
    const vias = [stack.url, other ? other.url : stack.url];
    const retry = () =>
      Promise.all(Array.from({ length: 100 }, (_, n) => refund(server, REFUND, { via: vias[n % 2] })));
    const ids = new Set((await retry()).map(waitingId));
    expect(ids.size).toBe(1);

    await approve([...ids][0]);
    const texts = (await retry()).map(textOf);
    expect(texts.filter((text) => !/^call_(awaits_approval|approval_used):/.test(text))).toEqual(['refunded']);
    expect(runsOf(server.tokenId)).toEqual([REFUND]);
    expect(textOf(await server.call('billing_list'))).toBe('listed');
    if (other) await other.stop();
  });

  test('needs a new approval for other arguments, principal, deployment or approvers, but not for another key order', async () => {
    const server = await deploy();
    const id = waitingId(await refund(server, { ...REFUND, to: { a: [1, 2], b: null } }));
    expect(waitingId(await refund(server, { to: { b: null, a: [1, 2] }, cents: 4500, invoice: 'INV-private' }))).toBe(
      id,
    );
    await approve(id);
    const others = [
      { a: [2, 1], b: null },
      { a: [1, 2] },
      { a: ['1', 2], b: null },
      JSON.parse('{"a":[1,2],"b":null,"__proto__":1}'),
    ];
    for (const to of others) waitingId(await refund(server, { ...REFUND, to }));

    await approve(waitingId(await refund(server)));
    waitingId(await refund(server, { ...REFUND, cents: 4501 }));
    const { token } = await api('POST', `/servers/${server.id}/tokens`, { name: 'other', kind: 'agent' });
    waitingId(await refund(server, REFUND, { token }));
    await setPolicy(server, { callApprovals: [{ tools: ['*'], approverRole: 'owner' }] });
    waitingId(await refund(server));
    await setPolicy(server, { callApprovals: [{ tools: ['*'] }] });
    bodyOf(await server.upload({ script: `${code.script}\n;` }));
    waitingId(await refund(server));
    expect(runsOf(server.tokenId)).toEqual([]);
  });

  test('keeps its approval when a limit refuses it, and trips no guard by waiting', async () => {
    const rules = { callApprovals: [{ tools: ['billing.refund'] }], maxRepeatedFailures: 1 };
    const server = await deploy({}, { ...rules, limits: [{ limit: 1, period: 'day' }] });
    const id = waitingId(await refund(server));
    for (let tries = 0; tries < 12; tries++) expect(waitingId(await refund(server))).toBe(id);
    await approve(id);
    await server.call('billing_list');
    expect((await server.rpc('tools/call', { name: 'billing_refund', arguments: REFUND })).status).toBe(429);
    await setPolicy(server, rules);
    expect(textOf(await refund(server))).toBe('refunded');
  });

  test('tells the agent of a denial and its reason, and asks nobody again', async () => {
    const server = await deploy();
    const id = waitingId(await refund(server));
    bodyOf(await admin.api('POST', at(id, '/deny'), { reason: 'Refunded last week' }));
    for (let tries = 0; tries < 2; tries++)
      expect(textOf(await refund(server))).toMatch(/^call_denied: .*"Refunded last week"/);
    expect((await colleague.api('POST', at(id, '/approve'))).status).toBe(409);
    expect(await read(id)).toMatchObject({ status: 'denied', argumentsJson: null });
    expect(await eventsOf(id)).toContainEqual(
      expect.objectContaining({ type: 'call_approval.denied', reason: 'Refunded last week' }),
    );
  });

  test('does not run once its approval is withdrawn, which is too late after it ran', async () => {
    const server = await deploy();
    const id = waitingId(await refund(server));
    await approve(id);
    bodyOf(await colleague.api('POST', at(id, '/deny'), {}));
    expect(textOf(await refund(server))).toMatch(/^call_denied/);
    const other = { ...REFUND, cents: 1 };
    const used = waitingId(await refund(server, other));
    await approve(used);
    await refund(server, other);
    expect((await colleague.api('POST', at(used, '/deny'), {})).status).toBe(409);
    expect(runsOf(server.tokenId)).toEqual([other]);
  });

  test('can be tried 600 times a minute by one principal', { timeout: 60_000 }, async () => {
    const server = await deploy();
    // Too large to be looked up, so the tries are quick.
    const params = { name: 'billing_refund', arguments: { invoice: 'x'.repeat(65_536) } };
    let tries = 0;
    while (tries < 700 && (await server.rpc('tools/call', params)).status === 200) tries++;
    expect(tries).toBe(600);
    expect(textOf(await server.call('billing_list'))).toBe('listed');
  });

  test('expires, decided or not', async () => {
    const server = await deploy({ expiresAfterMs: 4000 });
    const approved = waitingId(await refund(server));
    await approve(approved);
    const undecided = waitingId(await refund(server, { ...REFUND, cents: 1 }));
    const expiries = async () =>
      (await stack.events(tenantId)).filter(
        ({ type, serverId }) => type === 'call_approval.expired' && serverId === server.id,
      );
    await expect.poll(expiries, patiently).toHaveLength(2);
    expect((await admin.api('POST', at(undecided, '/approve'))).status).toBe(409);
    expect(await read(undecided)).toMatchObject({ status: 'expired', argumentsJson: null });
    expect(waitingId(await refund(server))).not.toBe(approved);
  });

  test('is shown as DLP leaves it, which is what runs', async () => {
    const server = await deploy({}, { dlp: [{ detector: 'email', action: 'redact' }] });
    const args = { cents: 1, invoice: 'of a@example.com' };
    const id = waitingId(await refund(server, args));
    const { argumentsJson, isRedacted } = await read(id);
    expect([argumentsJson, isRedacted]).toEqual(['{"cents":1,"invoice":"of [REDACTED:email]"}', true]);
    await approve(id);
    waitingId(await refund(server, { ...args, invoice: 'of b@example.com' }));
    await refund(server, args);
    expect(runsOf(server.tokenId)).toEqual([JSON.parse(argumentsJson)]);

    await approve(waitingId(await refund(server, args)));
    await setPolicy(server, { callApprovals: [{ tools: ['*'] }] });
    waitingId(await refund(server, args));
  });

  test('is in the audit log at each step, with its approver and without its arguments', async () => {
    const server = await deploy();
    const id = waitingId(await refund(server));
    await approve(id);
    await refund(server);
    const events = await eventsOf(id);
    expect(events.map(({ type, outcome }) => [type, outcome].join(' ').trim()).sort()).toEqual([
      'call_approval.approved',
      'call_approval.requested',
      'call_approval.used',
      'tool.call call_awaits_approval',
      'tool.call ok',
      'tool.started',
    ]);
    expect(events.find(({ outcome }) => outcome === 'ok').callApproval.approver).toEqual({
      id: admin.id,
      name: 'Test admin',
    });
    expect(JSON.stringify(await stack.events(tenantId)) + stack.node.output()).not.toContain(REFUND.invoice);
  });
});

async function storedArguments(id) {
  const client = new Client(stack.env.DATABASE_URL);
  await client.connect();
  const { rows } = await client
    .query('SELECT ciphertext FROM call_approvals WHERE id = $1', [id])
    .finally(() => client.end());
  return rows[0].ciphertext;
}

test.runIf(TEST_STORES)('arguments are stored encrypted, and erased by the decision or by expiry', async () => {
  const id = waitingId(await refund(await deploy()));
  expect((await storedArguments(id)).includes(REFUND.invoice)).toBe(false);
  await approve(id);
  expect(await storedArguments(id)).toBeNull();
  const undecided = waitingId(await refund(await deploy({ expiresAfterMs: 1000 })));
  await expect.poll(() => storedArguments(undecided), patiently).toBeNull();
});

const answer = { action: 'accept', content: { name: 'x' } };

function connectAnswering({ name, connect }, endpoint) {
  const method = name === 'sdk 1.32' ? ElicitRequestSchema : 'elicitation/create';
  return connect(endpoint, {
    capabilities: { elicitation: {} },
    prepare: (client) => client.setRequestHandler(method, async () => answer),
  });
}

async function closeRound(server, params = {}) {
  const [headers, body] = modernRequest(server.token, 'tools/call', { name: 'billing_close', ...params });
  return bodyOf(await send('POST', server.url, { headers, body })).result;
}

describe('a call that asks for input', () => {
  test.each(CLIENTS)('needs one approval for all its rounds in $name', async ({ name, connect }) => {
    const server = await deploy();
    await using client = await connectAnswering({ name, connect }, server);
    const call = () => client.callTool({ name: 'billing_close' });
    await approve(waitingId(await call()));
    expect(textOf(await call())).toBe('closed');
    waitingId(await call());
    expect(runsOf(server.tokenId)).toEqual(['closed']);
  });

  test('gets no second run from a replayed requestState', async () => {
    const server = await deploy();
    const round = (params?) => closeRound(server, params);
    await approve(waitingId(await round()));
    const second = { requestState: (await round()).requestState, inputResponses: { first: answer } };
    expect(textOf(await round({ requestState: second.requestState }))).toMatch(/^call_approval_used:/);
    const third = { requestState: (await round(second)).requestState, inputResponses: { second: answer } };
    const texts = (await Promise.all(Array.from({ length: 10 }, () => round(third)))).map(textOf);
    expect(texts.filter((text) => !text.startsWith('call_approval_used:'))).toEqual(['closed']);

    // Not even under a new approval.
    await approve(waitingId(await round()));
    for (const replayed of [second, third]) expect(textOf(await round(replayed))).toMatch(/^call_approval_used:/);
    expect(runsOf(server.tokenId)).toEqual(['closed']);
  });

  test('cannot have its handler run without end by answering wrongly', async () => {
    const server = await deploy();
    const round = (params?) => closeRound(server, params);
    await approve(waitingId(await round()));
    let runs = 0;
    for (let result = await round(); result.requestState && runs < 50; runs++) {
      result = await round({ requestState: result.requestState, inputResponses: { first: {} } });
    }
    expect(runs).toBe(16);
  });
});

describe('an approver', () => {
  async function expectRefused(person, id, why) {
    expect(await read(id, person)).toMatchObject({ argumentsJson: null, whyNotYou: expect.stringMatching(why) });
    expect((await person.api('POST', at(id, '/approve'))).status).toBe(403);
  }
  const asToken = (token) => ({ api: (method, path, body?) => stack.api(method, path, body, { token }) });
  const agentTokenBy = async (maker, server) =>
    bodyOf(await maker.api('POST', `/servers/${server.id}/tokens`, { name: 'mine', kind: 'agent' })).token;

  test('is not the caller: by sign-in, by a token of theirs, or by a token that their token made', async () => {
    const server = await deploy();
    await api('POST', `/servers/${server.id}/access`, { personId: admin.id, tools: ['*'] });
    const apiToken = bodyOf(
      await admin.api('POST', `/tenants/${tenantId}/tokens`, { name: 'mine', role: 'admin' }),
    ).token;
    for (const token of [
      (await connectAgent(stack, admin, server.url)).access_token,
      await agentTokenBy(admin, server),
      await agentTokenBy(asToken(apiToken), server),
    ]) {
      const id = waitingId(await refund(server, REFUND, { token }));
      await expectRefused(admin, id, /is yours/);
      await approve(id, colleague);
      expect(textOf(await refund(server, REFUND, { token }))).toBe('refunded');
    }
  });

  /** Gives a function that signs a JWT which the server accepts. */
  async function trustIssuer(server, iss, inTenant = tenantId) {
    const { privateKey, publicKey } = generateKeyPairSync('ed25519');
    const jwk = { ...publicKey.export({ format: 'jwk' }), kid: 'k', alg: 'EdDSA' };
    const keys = opened.use(await startBackend(() => ({ keys: [jwk] })));
    const { id: issuerId } = await api('POST', `/tenants/${inTenant}/issuers`, { issuer: iss, jwksUrl: keys.url });
    await api('POST', `/servers/${server.id}/access`, { issuerId, tools: ['*'] });
    return (claims) => {
      const signed = [
        { alg: 'EdDSA', kid: 'k' },
        { iss, sub: 'u1', aud: server.url, exp: Math.floor(Date.now() / 1000) + 600, ...claims },
      ]
        .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
        .join('.');
      return `${signed}.${sign(null, Buffer.from(signed), privateKey).toString('base64url')}`;
    };
  }

  test.each(['email', 'upn', 'preferred_username', 'unique_name', 'sub'])(
    "is not the caller by a JWT with the person's e-mail address in %s",
    async (claim) => {
      const server = await deploy();
      const signWith = await trustIssuer(server, `https://login.example.com/${claim}`);
      const id = waitingId(await refund(server, REFUND, { token: signWith({ [claim]: admin.email.toUpperCase() }) }));
      await expectRefused(admin, id, /is yours/);
      expect((await approve(id, colleague)).status).toBe('approved');
    },
  );

  test('is not the caller by signing in through a provider: neither of its JWT, nor of their password account', async () => {
    const server = await deploy();
    await using provider = await startIdentityProvider(stack);
    provider.users.set('twin', { email: admin.email, email_verified: true });
    const twin = createVisitor(stack);
    await provider.signIn(twin, 'twin');
    const { url } = await api('POST', `/tenants/${tenantId}/invitations`, { email: admin.email, role: 'admin' });
    await twin.submit(url, {});
    expect(bodyOf(await twin.api('GET', '/me')).id).not.toBe(admin.id);

    const { issuer } = (await api('GET', '/identity-providers')).items.find(({ id }) => id === provider.id);
    const signWith = await trustIssuer(server, issuer);
    for (const token of [signWith({ sub: 'twin' }), await agentTokenBy(admin, server)])
      await expectRefused(twin, waitingId(await refund(server, REFUND, { token })), /is yours/);
    await approve(waitingId(await refund(server, REFUND, { token: signWith({ sub: 'other' }) })), twin);
  });

  test("is no operator when the operator's token made the caller, and one who works alone is told what to do", async () => {
    const operator = createVisitor(stack);
    const account = { name: 'Operator', email: 'operator@example.com', password: PASSWORD };
    await operator.submit((await api('POST', '/setup-link')).url, account);
    const server = await deploy();
    await expectRefused(operator, waitingId(await refund(server)), /is yours.*"allowSelf"/);
    await setPolicy(server, { callApprovals: [{ tools: ['*'], allowSelf: true }] });
    await approve(waitingId(await refund(server)), operator);
    expect(textOf(await refund(server))).toBe('refunded');
  });

  test('may be the caller when every rule that matches allows it', async () => {
    const server = await deploy();
    const token = await agentTokenBy(admin, server);
    const lenient = { tools: ['*'], allowSelf: true };
    await setPolicy(server, { callApprovals: [lenient, { verbs: ['mutation'] }] });
    await expectRefused(admin, waitingId(await refund(server, REFUND, { token })), /is yours/);
    await setPolicy(server, { callApprovals: [lenient] });
    await approve(waitingId(await refund(server, REFUND, { token })));
    expect(textOf(await refund(server, REFUND, { token }))).toBe('refunded');
  });

  test("is a person in a browser with the rule's role, though a token may deny", async () => {
    const id = waitingId(await refund(await deploy({ allowSelf: true })));
    const developer = await addPerson(stack, tenantId, 'developer');
    await expectRefused(developer, id, /needs the role "admin"/);
    expect((await developer.api('POST', at(id, '/deny'), {})).status).toBe(403);
    const { token } = await api('POST', `/tenants/${tenantId}/tokens`, { name: 'bot', role: 'owner' });
    const cli = (await connectAgent(stack, admin, `${stack.url}/api/v1`)).access_token;
    for (const each of [token, cli, stack.operatorToken]) await expectRefused(asToken(each), id, /in the dashboard/);
    expect(bodyOf(await asToken(token).api('POST', at(id, '/deny'), {})).status).toBe('denied');
    await approve(waitingId(await refund(await deploy({ approverRole: 'developer' }))), developer);
  });
});

describe('waiting calls', () => {
  test('are capped in size, for each principal and for the tenant', { timeout: 120_000 }, async () => {
    const server = await deploy({}, {}, await stack.createTenant());
    const ofSize = (bytes) => ({ invoice: 'x'.repeat(bytes - '{"invoice":""}'.length) });
    expect(textOf(await refund(server, ofSize(65_537)))).toMatch(/^too_large:/);
    const id = waitingId(await refund(server, ofSize(65_536)));
    const ask = (count, token) =>
      Promise.all(Array.from({ length: count }, (_, cents) => refund(server, { cents }, { token })));
    const refused = (await ask(25, server.token)).map(textOf).filter((text) => text.includes('20 calls of yours'));
    expect(refused).toHaveLength(6);
    expect(waitingId(await refund(server, ofSize(65_536)))).toBe(id);

    const newToken = async () =>
      (await api('POST', `/servers/${server.id}/tokens`, { name: 'more', kind: 'agent' })).token;
    for (let tokens = 1; tokens < 25; tokens++) (await ask(20, await newToken())).forEach(waitingId);
    const token = await newToken();
    expect(textOf(await refund(server, REFUND, { token }))).toMatch(
      /^too_many_waiting_calls: .*500 calls in this tenant/,
    );
    expect((await api('GET', `/tenants/${server.tenantId}/call-approvals?limit=1`)).waiting).toBe(500);
    waitingId(await refund(await deploy()));
    await api('POST', `/tenants/${server.tenantId}/call-approvals/${id}/deny`, {});
    waitingId(await refund(server, REFUND, { token }));
  });

  test('reach the webhook once each, signed, retried and without arguments', async () => {
    await using receiver = await startBackend((_request, response) => {
      if (receiver.requests.length === 1) response.writeHead(503).end();
      return {};
    });
    const server = await deploy({}, {}, await stack.createTenant());
    const path = `/tenants/${server.tenantId}/call-approval-webhook`;
    expect((await stack.api('PUT', path, { url: receiver.url.replace('//', '//user:password@') })).status).toBe(400);
    const { secret } = await api('PUT', path, { url: receiver.url });
    const id = waitingId(await refund(server));
    await expect.poll(async () => (await api('GET', path)).webhook.lastDeliveredAt, patiently).not.toBeNull();
    await refund(server);
    const next = waitingId(await refund(server, { ...REFUND, cents: 1 }));
    await expect.poll(() => receiver.requests.at(-1).body, patiently).toContain(next);

    const messages = receiver.requests.map(({ body, headers }) => new Webhook(secret).verify(body, headers));
    expect(messages.map(({ data }) => data.id)).toEqual([id, id, next]);
    expect(receiver.requests[0].headers['webhook-id']).toBe(receiver.requests[1].headers['webhook-id']);
    expect(messages[0]).toMatchObject({
      type: 'call_approval.requested',
      data: {
        tool: 'billing_refund',
        caller: { name: 'agent' },
        url: `${stack.url}/app/tenants/${server.tenantId}/call-approvals/${id}`,
      },
    });
    expect(JSON.stringify(messages)).not.toContain(REFUND.invoice);
    expect(JSON.stringify(await api('GET', path))).not.toContain(secret);
  });

  test('are not sent again to a webhook that answers 410, nor before its Retry-After', async () => {
    await using receiver = await startBackend((_request, response) => {
      const { length } = receiver.requests;
      response.writeHead([410, 429][length - 1] ?? 503, length === 2 ? { 'retry-after': '600' } : {}).end();
    });
    const server = await deploy({}, {}, await stack.createTenant());
    await api('PUT', `/tenants/${server.tenantId}/call-approval-webhook`, { url: receiver.url });
    const heard = () => receiver.requests.map(({ body }) => JSON.parse(body).data.id);
    const ids = [];
    for (const cents of [1, 2, 3]) {
      ids.push(waitingId(await refund(server, { cents })));
      await expect.poll(heard, patiently).toContain(ids.at(-1));
    }
    // The usual pause has passed for all three once the last is sent again.
    await expect.poll(() => heard().length, patiently).toBeGreaterThan(3);
    expect(heard().slice(0, 4)).toEqual([...ids, ids[2]]);
  });
});

describe('another way to the tool', () => {
  async function compose(member) {
    const members = [{ serverId: member.id, prefix: 'shop' }];
    const { id, url } = await api('POST', `/tenants/${tenantId}/servers`, { name: 'everything', members });
    const agent = await api('POST', `/servers/${id}/tokens`, { name: 'agent', kind: 'agent' });
    const call = async (name, args) =>
      bodyOf(
        await send('POST', url, {
          token: agent.token,
          body: { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } },
        }),
      ).result;
    return { id, tokenId: agent.id, call };
  }

  test("a virtual server keeps its member's rules and adds its own, under one approval", async () => {
    const member = await deploy({ tools: ['billing.refund'], approverRole: 'developer' });
    const virtual = await compose(member);
    const call = () => virtual.call('shop_billing_refund', REFUND);
    expect((await read(waitingId(await call()))).approverRole).toBe('developer');
    expect(textOf(await virtual.call('shop_billing_list', {}))).toBe('listed');

    await setPolicy(virtual, { callApprovals: [{ tools: ['shop_*'] }] });
    waitingId(await virtual.call('shop_billing_list', {}));
    const id = waitingId(await call());
    expect(await approve(id)).toMatchObject({
      approverRole: 'admin',
      route: [
        { serverId: virtual.id, tool: 'shop_billing_refund' },
        { serverId: member.id, tool: 'billing_refund' },
      ],
    });
    expect(textOf(await call())).toBe('refunded');

    await approve(waitingId(await call()));
    bodyOf(await member.upload({ script: `${code.script}\n;` }));
    waitingId(await call());
    expect(runsOf(virtual.tokenId)).toEqual([REFUND]);
  });

  test.each(CLIENTS)(
    'a remote server takes one approval for all the rounds of a call, in $name',
    async ({ name, connect }) => {
      const upstream = await stack.deploy(code);
      const remote = { url: upstream.url, headers: { authorization: `Bearer ${upstream.token}` } };
      const { id, url } = await api('POST', `/tenants/${tenantId}/servers`, { name: 'outside', remote });
      await setPolicy({ id }, { callApprovals: [{ tools: ['billing_close'] }] });
      const { token } = await api('POST', `/servers/${id}/tokens`, { name: 'agent', kind: 'agent' });
      await using client = await connectAnswering({ name, connect }, { url, token });
      const call = () => client.callTool({ name: 'billing_close' });
      await approve(waitingId(await call()));
      expect(textOf(await call())).toBe('closed');
      waitingId(await call());
      expect(runsOf(upstream.tokenId)).toEqual(['closed']);
    },
  );

  test('through tool search, the approval is of the real tool and its arguments', async () => {
    const virtual = await compose(await deploy());
    await api('PATCH', `/servers/${virtual.id}`, { toolSearch: true });
    const call = () => virtual.call('call_tool', { name: 'shop_billing_refund', arguments: REFUND });
    const id = waitingId(await call());
    expect(waitingId(await virtual.call('shop_billing_refund', REFUND))).toBe(id);
    const { tool, argumentsJson } = await read(id);
    expect([tool, JSON.parse(argumentsJson)]).toEqual(['shop_billing_refund', REFUND]);
    await approve(id);
    expect(textOf(await call())).toBe('refunded');
    waitingId(await call());
    expect(runsOf(virtual.tokenId)).toEqual([REFUND]);
  });
});

// It stops its database, so it has its own.
test.runIf(TEST_STORES)(
  'with the database down an approved call is refused and keeps its approval, and others run',
  async () => {
    await using cleanup = new AsyncDisposableStack();
    const services = cleanup.adopt(await startServices(), (started) => started.stop());
    await using own = await startStack({ stores: services, env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } });
    const server = await own.deploy(code);
    const person = await addPerson(own, server.tenantId, 'admin');
    bodyOf(await own.api('PUT', `/servers/${server.id}/policy`, { callApprovals: [{ verbs: ['mutation'] }] }));
    await server.call('billing_list');
    bodyOf(
      await person.api('POST', `/tenants/${server.tenantId}/call-approvals/${waitingId(await refund(server))}/approve`),
    );
    const retry = () => server.rpc('tools/call', { name: 'billing_refund', arguments: REFUND });

    await services.postgres.stop('SIGINT');
    expect((await retry()).status).toBe(503);
    expect(textOf(await server.call('billing_list'))).toBe('listed');
    expect(runsOf(server.tokenId)).toEqual([]);
    await services.postgres.start();
    await expect.poll(async () => (await retry()).status, patiently).toBe(200);
    expect(runsOf(server.tokenId)).toEqual([REFUND]);
  },
);
