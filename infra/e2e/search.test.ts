import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readQueries, readTools, toConnector } from '../bench/search/sample.ts';
import { launchBrowser, USES_BROWSER } from './browser.ts';
import { toScript, withTools } from './bundles.ts';
import { waitingId } from './call-approvals.ts';
import { CLIENTS } from './clients.ts';
import { createAccount, findSetupLink, openTab } from './dashboard-browser.ts';
import { bodyOf, send } from './http.ts';
import { startStack } from './stack.ts';
import { modernRequest, openStream } from './streams.ts';

const source = `import { initMCPFusion, startServer } from '@mcpfusion/core';
  const f = initMCPFusion();
  const fsm = f.fsm({ id: 'door', initial: 'shut', states: { shut: { on: { OPEN: 'open' } }, open: {} } });
  const form = { message: 'Who?', requestedSchema: { type: 'object', properties: { name: { type: 'string' } } } };
  const registry = f.registry();
  registry.registerAll(
    f.query('invoices.get').describe('Get an invoice').withString('id').handle(({ id }) => 'invoice ' + id),
    f.mutation('invoices.void').describe('Void an invoice').withOptionalString('id').handle(({ id }) => 'voided ' + id),
    f.action('people.ask').describe('Ask for a name').handle(async (_, { mcp }) => (await mcp.elicit('who', form)).content.name),
    f.action('door.open').bindState('shut', 'OPEN').handle(() => 'opened'),
    f.query('door.enter').bindState('open').handle(() => 'inside'),
  );
  startServer({ name: 'test', registry, attach: { fsm } });`;
const OWN = ['search_tools', 'call_read_only_tool', 'call_tool'];

let stack, script, tenantId;
beforeAll(async () => {
  stack = await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } });
  script = await toScript({ source });
  tenantId = await stack.createTenant();
});
afterAll(() => stack.close());

const api = async (...request) => bodyOf(await stack.api(...request));
const change = (server, changes) => api('PATCH', `/servers/${server.id}`, changes);
const tokenOf = (server, grant) => api('POST', `/servers/${server.id}/tokens`, { name: 'a', kind: 'agent', ...grant });
const list = async (server, as) => (await server.rpc('tools/list', {}, as)).body.result.tools;
const names = (tools) => tools.map(({ name }) => name);
const textOf = async (result) => (await result).content[0].text;
const find = async (server, query, as) => JSON.parse(await textOf(server.call('search_tools', { query }, as))).tools;
const through = (server, wrapper, name, args, as) => server.call(wrapper, { name, arguments: args }, as);

async function deploy(code = { script }) {
  const server = await stack.deploy(code, { tenantId });
  await change(server, { toolSearch: true });
  return server;
}

async function eventsOf(server, count) {
  const read = async () =>
    (await stack.events(tenantId)).filter(({ type, serverId }) => serverId === server.id && type.startsWith('tool.'));
  await expect.poll(read, { timeout: 20_000 }).toHaveLength(count);
  return (await read()).map(({ type, tool, outcome }) => [type, tool, outcome]);
}

async function createInFront(body) {
  const { id, url } = await api('POST', `/tenants/${tenantId}/servers`, { name: 'front', ...body });
  await change({ id }, { toolSearch: true });
  const { token } = await tokenOf({ id });
  const rpc = (method, params) => send('POST', url, { token, body: { jsonrpc: '2.0', id: 1, method, params } });
  return { id, rpc, call: async (name, args) => bodyOf(await rpc('tools/call', { name, arguments: args })).result };
}

test('the list of 500 tools becomes at least 95% smaller, and they can be found', async () => {
  const server = await stack.deploy(toConnector(readTools()), { tenantId });
  const full = await server.rpc('tools/list');
  expect(full.body.result.tools).toHaveLength(500);
  expect((await server.rpc('tools/call', { name: 'search_tools' })).body.error.data.code).toBe('not_found');
  expect(await change(server, { toolSearch: true })).toMatchObject({ toolSearch: true, pinnedTools: [] });
  expect((await server.rpc('tools/list')).text.length).toBeLessThan(full.text.length * 0.05);

  const hits = await Promise.all(
    readQueries('tuning')
      .filter((_, at) => at % 4 === 0)
      .map(async ({ tool, query }) => names(await find(server, query)).includes(tool)),
  );
  expect(hits.filter(Boolean).length / hits.length).toBeGreaterThan(0.7);
  expect((await find(server, 'stripe.create_invoice'))[0].name).toBe('stripe_create_invoice');
  expect(JSON.parse(await textOf(server.call('search_tools', { query: 'list', limit: 20 }))).tools).toHaveLength(20);
});

test.each(CLIENTS)('$name finds a tool, calls it, and answers its question', async ({ connect }) => {
  const answer = () => ({ action: 'accept', content: { name: 'Ada' } });
  await using client = await connect(await deploy(), {
    capabilities: { elicitation: {} },
    prepare(each) {
      if (connect === CLIENTS[0].connect) each.setRequestHandler('elicitation/create', answer);
      else each.fallbackRequestHandler = async () => answer();
    },
  });
  expect((await client.listTools()).tools).toMatchObject([
    { name: 'search_tools', annotations: { readOnlyHint: true } },
    { name: 'call_read_only_tool', annotations: { readOnlyHint: true } },
    { name: 'call_tool', annotations: { readOnlyHint: false, destructiveHint: true } },
  ]);
  const call = (name, args) => textOf(client.callTool({ name, arguments: args }));
  const [found] = JSON.parse(await call('search_tools', { query: 'show me a bill' })).tools;
  expect(found).toMatchObject({ name: 'invoices_get', callWith: OWN[1], inputSchema: { required: ['id'] } });
  expect(await call(found.callWith, { name: found.name, arguments: { id: '7' } })).toBe('invoice 7');
  expect(await call('call_tool', { name: 'people_ask' })).toBe('Ada');
  expect(await call('invoices_get', { id: '8' })).toBe('invoice 8');
});

test('the audit log sees the real tool, once, and the read-only way refuses any other', async () => {
  const server = await deploy();
  await find(server, 'a private wish');
  expect(await through(server, 'call_read_only_tool', 'invoices.void', { id: '1' })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining('is not read-only') }],
  });
  expect(await textOf(through(server, 'call_tool', 'invoices_void', { id: '1' }))).toBe('voided 1');
  expect(await eventsOf(server, 4)).toEqual([
    ['tool.search', 'search_tools', 'ok'],
    ['tool.call', 'invoices_void', 'forbidden'],
    ['tool.started', 'invoices_void', undefined],
    ['tool.call', 'invoices_void', 'ok'],
  ]);
  expect(JSON.stringify(await stack.events(tenantId))).not.toContain('private wish');
});

test('limits, DLP and approvals see the real tool, and a search spends no limit', async () => {
  const server = await deploy();
  await api('PUT', `/servers/${server.id}/policy`, {
    limits: [{ limit: 2, period: 'month', tools: ['invoices.get', 'search*'] }],
    dlp: [{ detector: 'email', action: 'redact', on: ['arguments'] }],
    callApprovals: [{ tools: ['invoices.void'] }],
  });
  await find(server, 'invoice');
  const get = { name: 'invoices_get', arguments: { id: 'a@example.com' } };
  expect(await textOf(server.call('call_read_only_tool', get))).toMatch(/^invoice [^@]+$/);
  await server.call(get.name, get.arguments);
  expect((await server.rpc('tools/call', { name: 'call_tool', arguments: get })).status).toBe(429);

  const waiting = waitingId(await through(server, 'call_tool', 'invoices_void', { id: '1' }));
  expect(waitingId(await server.call('invoices_void', { id: '1' }))).toBe(waiting);
});

test.each([{ readOnly: true }, { tools: ['invoices.get'] }])(
  'a token with %j learns of no other tool',
  async (grant) => {
    const server = await deploy();
    await change(server, { pinnedTools: ['invoices.*'] });
    const as = await tokenOf(server, grant);
    const listed = await list(server, as);
    expect(names(listed)).toEqual(['search_tools', 'call_read_only_tool', 'invoices_get']);
    expect(JSON.stringify(listed)).not.toContain('people');
    expect(names(await find(server, 'invoices_void', as))).toEqual(['invoices_get']);
    expect(await server.call('search_tools', { query: 'void' }, as)).toEqual(
      await server.call('search_tools', { query: 'zebra' }, as),
    );
    for (const wrapper of OWN.slice(1)) {
      const hidden = await through(server, wrapper, 'invoices_void', {}, as);
      expect(hidden).toMatchObject({ isError: true, content: [{ text: expect.stringMatching(/^not_found/) }] });
      expect(hidden).toEqual(await through(server, wrapper, 'nothing', {}, as));
    }
  },
);

test('results follow the state machine, kill switches and deployments, and a closed server gives none', async () => {
  const server = await deploy();
  expect(names(await find(server, 'door'))).toEqual(['door_open']);
  await through(server, 'call_tool', 'door_open');
  expect(names(await find(server, 'door'))).toEqual(['door_enter']);
  await api('POST', `/tenants/${tenantId}/kill-switches`, { serverId: server.id, tool: 'invoices.void' });
  expect(names(await find(server, 'invoice'))).toEqual(['invoices_get']);
  bodyOf(await server.upload(withTools(`f.query('invoices.print').handle(() => '')`)));
  expect(names(await find(server, 'invoice'))).toEqual(['invoices_print']);
  await change(server, { enabled: false });
  for (const name of OWN) {
    expect((await server.rpc('tools/call', { name, arguments: { query: 'invoice' } })).status).toBe(403);
  }
});

test('bad input runs nothing, and the model is told why', async () => {
  const server = await deploy();
  expect(await find(server, 'invoice'.padEnd(500, '!'))).toHaveLength(2);
  for (const [name, args] of [
    ['search_tools', {}],
    ['search_tools', { query: ' ' }],
    ['search_tools', { query: 'x'.repeat(501) }],
    ['search_tools', { query: 'x', limit: 21 }],
    ['call_tool', undefined],
    ['call_tool', { name: 'x'.repeat(129) }],
    ['call_tool', { name: 'invoices_void', arguments: '{"id":"1"}' }],
    ['call_tool', { name: 'invoices_void', id: '1' }],
  ]) {
    expect(await textOf(server.call(name, args))).toMatch(/^bad_request: /);
  }
  const nested = through(server, 'call_read_only_tool', 'call_tool', { name: 'invoices_void' });
  expect(await textOf(nested)).toMatch(/^not_found: /);
  for (const body of [{ toolSearch: 'yes' }, { pinnedTools: ['a b'] }, { pinnedTools: Array(51).fill('a') }]) {
    expect((await stack.api('PATCH', `/servers/${server.id}`, body)).status).toBe(400);
  }
});

test("searches have a limit of their own, which stops neither calls nor another principal's searches", async () => {
  const server = await deploy(withTools(`f.query('ping').handle(() => 'pong')`));
  const search = (as) => server.rpc('tools/call', { name: 'search_tools', arguments: { query: 'ping' } }, as);
  const answers = await Promise.all(Array.from({ length: 301 }, () => search()));
  expect(answers.filter(({ status }) => status !== 200)).toMatchObject([{ status: 429 }]);
  expect(await textOf(through(server, 'call_tool', 'ping'))).toBe('pong');
  expect((await search(await tokenOf(server))).status).toBe(200);
});

test('a real tool keeps its name, unless the principal may not know of it', async () => {
  const real = ['search.tools', 'call_tool', 'call_tool_2', 'ping'];
  const server = await deploy(withTools(...real.map((id) => `f.action('${id}').handle(() => '${id}')`)));
  expect(names(await list(server))).toEqual(['search_tools_2', 'call_read_only_tool', 'call_tool_3']);
  expect(await textOf(server.call('search_tools'))).toBe('search.tools');
  expect(await textOf(server.call('search_tools_2', { query: 'ping' }))).toContain('"callWith":"call_tool_3"');
  expect(await textOf(through(server, 'call_tool_3', 'call_tool'))).toBe('call_tool');
  const as = await tokenOf(server, { tools: ['ping'] });
  expect(names(await list(server, as))).toEqual(OWN);
  expect(await textOf(through(server, 'call_tool', 'ping', {}, as))).toBe('ping');
});

test('clients hear when search or the pins change', async () => {
  const server = await stack.deploy({ script }, { tenantId });
  const request = modernRequest(server.token, 'subscriptions/listen', { notifications: { toolsListChanged: true } });
  using stream = await openStream(server.url, ...request);
  const heard = () => stream.messages.filter(({ method }) => method === 'notifications/tools/list_changed').length;
  const changes = [{ toolSearch: true }, { pinnedTools: ['invoices_get'] }, { toolSearch: false }];
  for (const [index, each] of changes.entries()) {
    await change(server, each);
    await expect.poll(heard, { timeout: 20_000 }).toBe(index + 1);
  }
});

test("a virtual server searches its members' tools, each in its own state", async () => {
  const [a, b] = [await deploy(), await deploy()];
  const members = [
    { serverId: a.id, prefix: 'a' },
    { serverId: b.id, prefix: 'b' },
  ];
  const server = await createInFront({ members });
  expect(await textOf(through(server, 'call_tool', 'a_door_open'))).toBe('opened');
  expect(names(await find(server, 'door')).toSorted()).toEqual(['a_door_enter', 'b_door_open']);
  await change(b, { enabled: false });
  expect(names(await find(server, 'door'))).toEqual(['a_door_enter']);
});

test("a remote server searches its upstream's tools", async () => {
  const { url, token } = await stack.deploy({ script }, { tenantId });
  const server = await createInFront({ remote: { url, headers: { authorization: `Bearer ${token}` } } });
  const [{ name, callWith }] = await find(server, 'get an invoice');
  expect(await textOf(through(server, callWith, name, { id: '9' }))).toBe('invoice 9');
});

describe.runIf(USES_BROWSER)('in the dashboard', () => {
  test('an admin turns search on, tries it, and can still use the playground', async () => {
    const server = await stack.deploy({ script }, { tenantId });
    const path = `/tenants/${tenantId}/servers/${server.id}`;
    await using browser = await launchBrowser();
    await using tab = await openTab(browser, stack);
    const { page } = tab;
    await createAccount(tab, findSetupLink(stack), 'Operator', 'operator@example.com');
    await tab.visit(`${path}/search`);
    await page.getByLabel('List a search tool').check();
    await page.getByLabel('Pinned tools').fill('people.ask\n');
    await tab.press('Save');
    await tab.see('Try a search');
    expect(names(await list(server))).toEqual([...OWN, 'people_ask']);

    await tab.visit(`${path}/playground?tool=invoices.get`);
    await page.getByLabel('id', { exact: true }).fill('7');
    await tab.press('Run');
    await tab.press('Grant me access');
    await tab.press('Grant me access');
    await tab.see('Access granted');
    await tab.press('Run');
    await tab.see('invoice 7');

    await tab.visit(`${path}/search`);
    await page.getByLabel('What an agent wants to do').fill('cancel a bill');
    await tab.press('Search');
    await tab.row('invoices_void').waitFor();
    expect(tab.faults).toEqual([]);
  }, 120_000);
});
