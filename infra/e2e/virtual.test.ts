import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { decodeJwt } from 'jose';
import { afterAll, describe, expect, test } from 'vitest';
import { toScript, withTools } from './bundles.ts';
import { connectClient, connectOlderClient } from './clients.ts';
import { bodyOf, send } from './http.ts';
import { startBackend } from './loopback.ts';
import { startStack, TEST_STORES } from './stack.ts';
import { modernRequest, openStream } from './streams.ts';
import { compose, toMembers } from './virtual-servers.ts';

const stack = await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } });
afterAll(() => stack.close());
// In production mode, changes go to one node and calls to another.
const via = TEST_STORES ? (await stack.addNode()).url : stack.url;
const patiently = { timeout: 20_000 };

const source = `
  import { defineCredentials, definePrompt, initMCPFusion, requireCredential, startServer } from '@mcpfusion/core';
  const f = initMCPFusion();
  const credentials = defineCredentials({ KEY: { label: 'Key', type: 'api_key', required: false, sensitive: true } });
  const fsm = f.fsm({ id: 'door', initial: 'shut', states: { shut: { on: { OPEN: 'open' } }, open: {} } });
  const form = { message: 'Who?', requestedSchema: { type: 'object', properties: { name: { type: 'string' } } } };
  const registry = f.registry();
  registry.registerAll(
    f.query('text.echo').withString('text').handle(({ text }) => text),
    f.query('text.card').handle(() => 'ann@example.com pays with 4242 4242 4242 4242'),
    f.query('key').handle(() => requireCredential('KEY')),
    f.query('who').handle((_, ctx) => ctx.headers.authorization),
    f.query('ask').handle(async (_, { mcp }) => (await mcp.elicit('who', form)).content.name),
    f.query('hang').handle((_, { mcp }) => new Promise(() => mcp.progress(0, 1))),
    f.query('crash').handle(() => { throw new Error('broken'); }),
    f.mutation('wipe').handle(() => 'wiped'),
    f.action('open').bindState('shut', 'OPEN').handle(() => 'opened'),
  );
  const prompts = [definePrompt('hint', { handler: () => ({ messages: [] }) })];
  startServer({ name: 'member', registry, prompts, credentials, attach: { fsm } });`;
const code = { script: await toScript({ source }) };
const SECRET = 'the-members-own-secret';

const api = async (...request) => bodyOf(await stack.api(...request));
const text = async (server, ...call) => (await server.call(...call)).content[0].text;
const statusOf = async (server, name, args = { text: 'hi' }) =>
  (await server.rpc('tools/call', { name, arguments: args })).status;
const setPolicy = ({ id }, policy) => api('PUT', `/servers/${id}/policy`, policy);
const mint = ({ id }, settings) => api('POST', `/servers/${id}/tokens`, { name: 't', kind: 'agent', ...settings });
const setMembers = ({ id }, members) => api('PUT', `/servers/${id}/members`, { members: toMembers(members) });
const callsOf = async ({ tenantId }) => (await stack.events(tenantId)).filter(({ type }) => type === 'tool.call');

const sharedTenantId = await stack.createTenant();

/** `outer` holds `inner` as "v", which holds `member` as "m". */
async function startChain(tenantId = sharedTenantId) {
  const member = await stack.deploy(code, { tenantId, secrets: { KEY: SECRET } });
  const inner = await compose(stack, { tenantId, via }, { m: member });
  return { member, inner, outer: await compose(stack, { tenantId, via }, { v: inner }), tenantId };
}

describe('a virtual server', async () => {
  const { member, inner, outer, tenantId } = await startChain();

  test("lists the chosen tools as their member does, under its prefix, and no member's prompt", async () => {
    const server = await compose(stack, { tenantId, via }, { a: [member, ['text.*']], b: [member, ['wipe']] });
    const own = (await member.rpc('tools/list')).body.result.tools;
    const renamed = (prefix, name) => ({ ...own.find((tool) => tool.name === name), name: `${prefix}_${name}` });
    expect((await server.rpc('tools/list')).body.result.tools).toEqual([
      renamed('a', 'text_echo'),
      renamed('a', 'text_card'),
      renamed('b', 'wipe'),
    ]);
    for (const name of ['a_text_echo', 'a.text.echo']) expect(await text(server, name, { text: 'hi' })).toBe('hi');
    for (const name of ['a_wipe', 'wipe']) await expect(server.call(name)).rejects.toThrow(/No tool/);
    expect((await server.rpc('prompts/list')).body.result.prompts).toEqual([]);
    expect((await server.rpc('prompts/get', { name: 'a_hint' })).body.error.data.code).toBe('not_found');
  });

  test.each([
    ['client 2.6', connectClient, 'elicitation/create'],
    ['sdk 1.32', connectOlderClient, ElicitRequestSchema],
  ])('passes on a request for input to %s', async (_name, connect, method) => {
    await using client = await connect(outer, {
      capabilities: { elicitation: {} },
      prepare: (made) => made.setRequestHandler(method, () => ({ action: 'accept', content: { name: 'Ann' } })),
    });
    expect((await client.callTool({ name: 'v_m_ask', arguments: {} })).content[0].text).toBe('Ann');
  });

  test("applies its own grants, and neither its token nor a member's opens the other", async () => {
    const { token } = await mint(inner, { tools: ['m_text_*', 'm_wipe'], readOnly: true });
    expect((await inner.rpc('tools/list', {}, { token })).body.result.tools).toHaveLength(2);
    for (const name of ['m_wipe', 'm_who']) await expect(inner.call(name, {}, { token })).rejects.toThrow(/No tool/);
    expect((await member.rpc('ping', {}, { token: inner.token })).status).toBe(401);
    expect((await inner.rpc('ping', {}, { token: member.token })).status).toBe(401);
  });

  test("gives the connector a JWT for the member's own URL, and masks the member's secrets", async () => {
    const claims = decodeJwt((await text(outer, 'v_m_who')).replace('Bearer ', ''));
    expect(claims).toMatchObject({ aud: member.url, sub: outer.tokenId });
    expect(await text(outer, 'v_m_key')).toBe('[REDACTED]');
  });

  test("follows each member's state machine, and tells its listeners", async () => {
    const other = await stack.deploy(code, { tenantId });
    const server = await compose(stack, { tenantId, via }, { a: [member, ['open']], b: [other, ['open']] });
    const notifications = { toolsListChanged: true };
    using stream = await openStream(
      server.url,
      ...modernRequest(server.token, 'subscriptions/listen', { notifications }),
    );
    await server.call('a_open');
    await expect.poll(() => stream.messages.at(-1)?.method, patiently).toBe('notifications/tools/list_changed');
    expect(await server.names()).toEqual(['b_open']);
    expect((await server.call('a_open')).isError).toBe(true);
  });

  test("never hands one member's request state to another that has taken its prefix", async () => {
    const server = await compose(stack, { tenantId, via }, { a: member });
    async function ask(params) {
      const [headers, body] = modernRequest(server.token, 'tools/call', { name: 'a_ask', ...params });
      return (await send('POST', server.url, { headers, body })).body;
    }
    const { requestState } = (await ask()).result;
    expect((await ask({ requestState })).error).toBeUndefined();
    await setMembers(server, { a: await stack.deploy(code, { tenantId }) });
    await expect.poll(async () => (await ask({ requestState })).error?.message, patiently).toMatch(/another call/);
  });
});

test('a call is one event, which search, usage and captures find under every server on its way', async () => {
  const { member, inner, outer, tenantId } = await startChain(await stack.createTenant());
  await setPolicy(member, { auditedArguments: [{ tools: ['text.echo'], fields: ['text'] }] });
  await api('PUT', `/servers/${member.id}/capture`, { minutes: 5 });
  await outer.call('v_m_text_echo', { text: 'hi' });
  const events = await callsOf(outer);
  expect(events).toMatchObject([
    {
      serverId: outer.id,
      tool: 'v_m_text_echo',
      members: [
        { serverId: inner.id, tool: 'm_text_echo' },
        { serverId: member.id, tool: 'text_echo' },
      ],
      deploymentId: (await api('GET', `/servers/${member.id}`)).activeDeploymentId,
      outcome: 'ok',
      arguments: { text: 'hi' },
    },
  ]);
  const search = async (query) => (await api('GET', `/tenants/${tenantId}/audit/events?type=tool.call&${query}`)).items;
  const usage = (query) => api('GET', `/tenants/${tenantId}/usage?${query}`);
  for (const { serverId, tool } of [events[0], ...events[0].members]) {
    expect(await search(`serverId=${serverId}`)).toEqual(events);
    expect(await search(`serverId=${serverId}&tool=${tool}`)).toEqual(events);
    expect(await usage(`serverId=${serverId}`)).toMatchObject({
      total: { calls: 1 },
      tools: [{ name: tool, calls: 1 }],
      principals: [{ id: outer.tokenId, calls: 1 }],
    });
  }
  expect(await search(`serverId=${outer.id}&tool=text_echo`)).toEqual([]);
  expect(await usage('')).toMatchObject({ total: { calls: 1 }, tools: [{ calls: 1 }], principals: [{ calls: 1 }] });
  const capture = async () => (await stack.api('GET', `/servers/${member.id}/calls/${events[0].callId}/capture`)).body;
  await expect.poll(capture, patiently).toMatchObject({ arguments: '{"text":"hi"}' });
});

describe('limits', () => {
  const each = (limit) => ({ limit, windowMs: 3_600_000 });

  test("a member's are shared with its direct callers, and a refusal spends nobody's", async () => {
    const { member, inner, outer } = await startChain();
    await setPolicy(member, { limits: [{ ...each(2), tools: ['text.echo'] }] });
    await api('PATCH', `/servers/${inner.id}`, { rateLimit: each(2) });
    expect(await statusOf(member, 'text_echo')).toBe(200);
    const statuses = [];
    for (const name of ['echo', 'echo', 'echo', 'card', 'card'])
      statuses.push(await statusOf(outer, `v_m_text_${name}`));
    expect(statuses).toEqual([200, 429, 429, 200, 429]);
    expect(await statusOf(member, 'text_echo')).toBe(429);
  });

  test("the tenant's count a call once", async () => {
    const { outer, tenantId } = await startChain(await stack.createTenant());
    await api('PATCH', `/tenants/${tenantId}`, { rateLimit: each(3) });
    const statuses = [];
    while (statuses.length < 4) statuses.push(await statusOf(outer, 'v_m_text_echo'));
    expect(statuses).toEqual([200, 200, 200, 429]);
  });
});

test("every server's DLP rules apply, and one's redaction hides nothing from another's block", async () => {
  const { member, inner, outer } = await startChain();
  await setPolicy(member, {
    dlp: [{ detector: 'card', action: 'redact' }],
    auditedArguments: [{ tools: ['*'], fields: ['text'] }],
  });
  await setPolicy(inner, { dlp: [{ name: 'test-card', pattern: '4111', action: 'block' }] });
  await setPolicy(outer, { dlp: [{ detector: 'email', action: 'redact' }] });
  expect(await text(outer, 'v_m_text_card')).toBe('[REDACTED:email] pays with [REDACTED:card]');
  expect(await text(inner, 'm_text_card')).toBe('ann@example.com pays with [REDACTED:card]');
  expect(await text(outer, 'v_m_text_echo', { text: '4111 1111 1111 1111' })).toMatch(/^dlp_blocked.*test-card/);
  await outer.call('v_m_text_echo', { text: 'bob@example.com' });
  expect((await callsOf(outer)).at(-1).arguments).toEqual({ text: '[withheld: DLP]' });
});

test.each(['member', 'inner'])("the %s server's timeout and approvals hold", async (which) => {
  const chain = await startChain();
  await api('PATCH', `/servers/${chain[which].id}`, { timeoutMs: 100 });
  await setPolicy(chain[which], { callApprovals: [{ tools: [which === 'member' ? 'wipe' : 'm_wipe'] }] });
  expect(await text(chain.outer, 'v_m_hang')).toMatch(/^deadline_exceeded/);
  expect(await text(chain.outer, 'v_m_wipe')).toMatch(/approv/);
});

test("a member's breaker counts the failures of direct and composed calls together", async () => {
  const { member, outer } = await startChain();
  for (let failures = 0; failures < 5; failures++) {
    await member.call('crash', {}, { via });
    await outer.call('v_m_crash');
  }
  await expect(outer.call('v_m_who')).rejects.toThrow(/circuit_open/);
});

describe('a change to a member ends its running calls, and reaches the list and its listeners', () => {
  const kill = ({ tenantId }, fields) => api('POST', `/tenants/${tenantId}/kill-switches`, fields);
  test.each([
    ['disabling it', ({ member }) => api('PATCH', `/servers/${member.id}`, { enabled: false })],
    ['disabling one on the way', ({ inner }) => api('PATCH', `/servers/${inner.id}`, { enabled: false })],
    ["its tool's kill switch", ({ member }) => kill(member, { serverId: member.id, tool: 'hang' })],
    ["its caller's", ({ member, outer }) => kill(member, { serverId: member.id, principalId: outer.tokenId })],
    ['deleting it', ({ member }) => api('DELETE', `/servers/${member.id}`)],
    ['leaving its tool out', ({ member, inner }) => setMembers(inner, { m: [member, ['who']] })],
  ])('%s', async (_name, change) => {
    const chain = await startChain();
    const { outer } = chain;
    const open = (method, params) => openStream(outer.url, ...modernRequest(outer.token, method, params));
    using listening = await open('subscriptions/listen', { notifications: { toolsListChanged: true } });
    using running = await open('tools/call', { name: 'v_m_hang', _meta: { progressToken: 1 } });
    await change(chain);
    await running.ended;
    expect(running.messages.at(-1).result.content[0].text).toMatch(/^forbidden: .*The call was stopped/);
    await expect.poll(() => listening.messages.at(-1)?.method, patiently).toBe('notifications/tools/list_changed');
    expect(await outer.names()).not.toContain('v_m_hang');
    await expect(outer.call('v_m_hang')).rejects.toThrow(/No tool|disabled|switched off/);
  });

  test('a deployment is heard of, and lets a running call go on', async () => {
    const { member, outer } = await startChain();
    const open = (method, params) => openStream(outer.url, ...modernRequest(outer.token, method, params));
    using listening = await open('subscriptions/listen', { notifications: { toolsListChanged: true } });
    using running = await open('tools/call', { name: 'v_m_hang', _meta: { progressToken: 1 } });
    bodyOf(await member.upload(withTools(`f.query('fresh').handle(() => 'fresh')`)));
    await expect.poll(() => listening.messages.at(-1)?.method, patiently).toBe('notifications/tools/list_changed');
    expect(await text(outer, 'v_m_fresh')).toBe('fresh');
    expect(running.messages.map(({ method }) => method)).toEqual(['notifications/progress']);
  });
});

test('members that hang from the start hold up neither the list nor another member', async () => {
  const { member, tenantId } = await startChain();
  await using silent = await startBackend(() => new Promise(() => {}));
  const remote = await api('POST', `/tenants/${tenantId}/servers`, { name: 'silent', remote: { url: silent.url } });
  const stuck = await stack.deploy(code, { tenantId });
  const server = await compose(
    stack,
    { tenantId, via },
    { r: remote, s: [stuck, ['hang']], m: [member, ['text.echo']] },
  );
  using running = await openStream(
    server.url,
    ...modernRequest(server.token, 'tools/call', { name: 's_hang', _meta: { progressToken: 1 } }),
  );
  expect(await server.names()).toEqual(['s_hang', 'm_text_echo']);
  expect(await text(server, 'm_text_echo', { text: 'hi' })).toBe('hi');
  expect(running.messages.filter(({ id }) => id)).toEqual([]);
});

test("a remote member is called by its own tool's name, under its DLP rules, also through tool search", async () => {
  await using upstream = await startBackend(({ body }, response) => {
    const { id, method, params } = JSON.parse(body || '{}');
    if (id === undefined) return response.writeHead(202).end();
    const result = {
      initialize: {
        protocolVersion: '2025-11-25',
        capabilities: { tools: {} },
        serverInfo: { name: 'u', version: '1' },
      },
      'tools/list': { tools: [{ name: 'mail.owner', inputSchema: { type: 'object' } }] },
      'tools/call': { content: [{ type: 'text', text: `${params?.name}: ann@example.com` }] },
    }[method];
    return { jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: 'Unknown' } }) };
  });
  const remote = await api('POST', `/tenants/${sharedTenantId}/servers`, { name: 'r', remote: { url: upstream.url } });
  await setPolicy(remote, { dlp: [{ detector: 'email', action: 'redact' }] });
  const server = await compose(stack, { tenantId: sharedTenantId, via }, { r: remote });
  expect(await server.names()).toEqual(['r_mail_owner']);
  expect(await text(server, 'r_mail_owner')).toBe('mail.owner: [REDACTED:email]');

  await api('PATCH', `/servers/${server.id}`, { toolSearch: true });
  await expect.poll(() => server.names(), patiently).toContain('search_tools');
  expect(await text(server, 'search_tools', { query: 'mail owner' })).toContain('r_mail_owner');
  expect(await text(server, 'call_tool', { name: 'r_mail_owner' })).toBe('mail.owner: [REDACTED:email]');
});
