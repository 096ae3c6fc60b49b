import { createServer } from 'node:http';
import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { attachToServer, createFetchHandler } from '@mcpfusion/core';
import { createMCPFusionTester } from '@mcpfusion/testing';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { Server as OlderServer } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import {
  ElicitRequestSchema,
  ResourceUpdatedNotificationSchema,
  ToolListChangedNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { toScript } from './bundles.ts';
import { CLIENTS, connectClient, connectOlderClient } from './clients.ts';
import { describeConnector } from './fixtures/every-target.ts';
import { send } from './http.ts';
import { listenOnLoopback } from './loopback.ts';
import { serveOverHttp, toNodeArgs } from './self-hosted.ts';
import { startStack } from './stack.ts';

const entry = join(import.meta.dirname, 'fixtures/every-target-entry.ts');
const token = 'the-api-key';
const secrets = { BACKEND_KEY: 'backend-key' };
const [stack, script, args] = await Promise.all([startStack(), toScript({ entry }), toNodeArgs(entry)]);
vi.stubEnv('BACKEND_KEY', secrets.BACKEND_KEY);
afterAll(() => stack.close());

async function listen(listener) {
  const server = createServer(listener);
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${await listenOnLoopback(server)}/mcp`, token };
}

/** Each starts a fresh copy of the connector, and gives its endpoint. */
const TARGETS = {
  platform: () => stack.deploy({ script }, { secrets }),
  stdio: async () => ({ command: process.execPath, args, env: { ...secrets, CALLER_KEY: token } }),
  async http() {
    const served = await serveOverHttp(args, secrets);
    onTestFinished(() => served[Symbol.asyncDispose]());
    return { url: served.url, token };
  },
  serverless: () =>
    listen(getRequestListener(createFetchHandler(describeConnector()), { overrideGlobalObjects: false })),
  'a server of SDK 2.6'() {
    const options = describeConnector();
    const handler = createMcpHandler(() => {
      const server = new McpServer({ name: 'mine', version: '1' });
      attachToServer(server, options);
      return server;
    });
    return listen(toNodeHandler(handler));
  },
  async 'a server of SDK 1.32'() {
    const server = new OlderServer({ name: 'mine', version: '1' });
    attachToServer(server, describeConnector());
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => 'one' });
    await server.connect(transport);
    return await listen((request, response) => transport.handleRequest(request, response));
  },
};

const CALLS = [
  ['billing_get', { id: 'A' }],
  ['billing.get', { id: '</ui_passthrough>' }],
  ['billing_get', { id: 7, extra: true }],
  ['billing_list'],
  ['billing_void'],
  ['billing_void'],
  ['refuse'],
  ['context'],
  ['limited'],
  ['cart_fill'],
];

/** What one client sees of the connector, from its start. */
async function exercise(client) {
  const seen = { tools: await client.listTools(), calls: [] };
  for (const [name, input] of CALLS) {
    const { content, isError = false } = await client.callTool(name, input);
    seen.calls.push({ content, isError });
  }
  return {
    ...seen,
    overLimit: (await client.callTool('limited')).content[0].text.includes('RATE_LIMITED'),
    toolsOnceFilled: (await client.listTools()).map(({ name }) => name),
    prompt: (await client.getPrompt('explain', { id: 'A' })).messages,
    badPrompt: await client.getPrompt('explain', {}).catch(({ code }) => code),
    resource: (await client.readResource('billing://guide')).contents,
    template: (await client.readResource('billing://invoices/B')).contents,
  };
}

const { registry, ...options } = describeConnector();
const tester = createMCPFusionTester(registry, {
  ...options,
  credentials: secrets,
  headers: { authorization: `Bearer ${token}` },
});
const expected = await exercise({
  listTools: () => tester.listTools(),
  callTool: async (name, input) => (await tester.callTool(name, input)).rawResponse,
  getPrompt: (name, input) => tester.getPrompt(name, input),
  readResource: (uri) => tester.readResource(uri),
});

test("the tester's results are right", () => {
  const texts = expected.calls.map(({ content }) => content.map(({ text }) => text).join('\n'));
  expect(expected.calls.flatMap(({ isError }, index) => (isError ? CALLS[index][0] : []))).toEqual([
    'billing_get',
    'refuse',
  ]);
  expect(texts[0]).toMatch(/"total": 1200.*請求書.*In cents/s);
  expect(texts[3]).toContain('2 shown, 1 hidden');
  expect(texts[5]).toMatch(/cache_invalidation.*"voided": 2/s);
  expect(JSON.parse(texts[7])).toEqual({ region: 'eu', keyLength: 11 });
  expect(expected).toMatchObject({ overLimit: true, badPrompt: -32602, resource: [{ text: 'Be exact.' }] });
  expect(expected.tools.at(-1).name).toBe('cart_fill');
  expect(expected.toolsOnceFilled.at(-1)).toBe('cart_pay');
  expect(JSON.stringify(expected)).not.toContain('whsec_1');
});

describe.each(Object.keys(TARGETS))('%s', (target) => {
  test.each(CLIENTS)('gives $name the results of the tester', async ({ connect }) => {
    await using client = await connect(await TARGETS[target]());
    const seen = await exercise({
      listTools: async () => (await client.listTools()).tools,
      callTool: (name, input) => client.callTool({ name, arguments: input }),
      getPrompt: (name, input) => client.getPrompt({ name, arguments: input }),
      readResource: (uri) => client.readResource({ uri }),
    });
    expect(seen).toEqual(expected);

    const completing = { ref: { type: 'ref/prompt', name: 'explain' }, argument: { name: 'tone', value: 'fr' } };
    expect((await client.complete(completing)).completion.values).toEqual(['friendly']);
    await expect(client.callTool({ name: 'missing' })).rejects.toMatchObject({ code: -32602 });
  });
});

const fillIn = ({ params }) => ({ action: 'accept', content: { name: params.message } });
const FILLED = ['First?', 'Second?'].map((name) => ({ action: 'accept', content: { name } }));

test('the tester completes, answers requests for input, and hears notices', async () => {
  expect(await tester.complete('explain', { name: 'tone', value: 'fr' })).toEqual(['friendly']);
  const onNotice = vi.fn();
  expect((await tester.callTool('confirm', {}, { onInput: fillIn })).data).toEqual(FILLED);
  await tester.callTool('slow', {}, { onNotice });
  expect(onNotice.mock.calls.map(([{ params }]) => params)).toMatchObject([
    { progress: 1, total: 2 },
    { data: 'halfway' },
  ]);
});

test.each(
  [
    ...['platform', 'stdio', 'http', 'serverless', 'a server of SDK 2.6'].map((target) => [target, CLIENTS[0]]),
    ...['platform', 'stdio', 'http'].map((target) => [target, CLIENTS[1]]),
  ].map(([target, client]) => ({ target, ...client })),
)('$target asks $name for input twice, and reports progress', async ({ target, connect }) => {
  const isOlder = connect === connectOlderClient;
  await using client = await connect(await TARGETS[target](), {
    capabilities: { elicitation: {} },
    prepare: (made) => made.setRequestHandler(isOlder ? ElicitRequestSchema : 'elicitation/create', fillIn),
  });
  expect(JSON.parse((await client.callTool({ name: 'confirm' })).content[0].text)).toEqual(FILLED);

  // A client drops progress that it reads together with the result, so this listens beneath it.
  const heard = vi.spyOn(client.transport, 'onmessage');
  await client.callTool({ name: 'slow', _meta: { progressToken: 'p' } });
  expect(heard.mock.calls.map(([{ params }]) => params)).toContainEqual({ progressToken: 'p', progress: 1, total: 2 });
});

describe.each(['stdio', 'http'])('over %s, a subscriber hears of an update', (target) => {
  const uri = 'billing://invoices/A';

  test('in 2026', async () => {
    const heard = vi.fn();
    await using client = await connectClient(await TARGETS[target]());
    client.setNotificationHandler('notifications/resources/updated', ({ params }) => heard(params.uri));
    await client.listen({ resourceSubscriptions: [uri] });
    await client.callTool({ name: 'billing_void' });
    await expect.poll(() => heard.mock.calls, { timeout: 30_000 }).toEqual([[uri]]);
  });

  test('in 2025', async () => {
    const heard = vi.fn();
    await using client = await connectOlderClient(await TARGETS[target]());
    client.setNotificationHandler(ResourceUpdatedNotificationSchema, ({ params }) => heard(params.uri));
    await client.subscribeResource({ uri });
    // Over HTTP the client opens its stream in its own time.
    await expect
      .poll(() => client.callTool({ name: 'billing_void' }).then(() => heard.mock.lastCall), { timeout: 30_000 })
      .toEqual([uri]);
  });
});

test.each(['stdio', 'http'])('over %s, both eras hear that the state machine changed the tools', async (target) => {
  const [heard, heardByOlder] = [vi.fn(), vi.fn()];
  await using client = await connectClient(await TARGETS[target]());
  await using older = await connectOlderClient(await TARGETS[target]());
  client.setNotificationHandler('notifications/tools/list_changed', heard);
  older.setNotificationHandler(ToolListChangedNotificationSchema, heardByOlder);
  await client.listen({ toolsListChanged: true });
  await Promise.all([client, older].map((caller) => caller.callTool({ name: 'cart_fill' })));
  await expect
    .poll(() => [heard, heardByOlder].map(({ mock }) => mock.calls.length), { timeout: 30_000 })
    .toEqual([1, 1]);
});

test.each(['serverless', 'a server of SDK 1.32'])(
  '%s says that it cannot ask a 2025 client for input',
  async (target) => {
    await using client = await connectOlderClient(await TARGETS[target](), { capabilities: { elicitation: {} } });
    const said = await client.callTool({ name: 'confirm' }).then(
      ({ content }) => content[0].text,
      ({ message }) => message,
    );
    expect(said).toMatch(/Cannot request input|needs version 2/);
  },
);

test('the state of a call that asked for input resumes only that call, for that principal', async () => {
  const authenticate = ({ headers: { user } }) => ({ kind: 'person', id: user, name: user, tenantId: 't' });
  const handler = createFetchHandler({ ...describeConnector(), authenticate });
  const { url } = await listen(getRequestListener(handler.fetch, { overrideGlobalObjects: false }));
  async function call(user, name, requestState?) {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
    };
    const headers = { user, 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': name };
    const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, requestState, _meta } };
    return (await send('POST', url, { headers, body })).body;
  }
  const { requestState } = (await call('ada', 'confirm')).result;

  expect((await call('ada', 'confirm', requestState)).result.resultType).toBe('input_required');
  for (const refused of [
    ['bob', 'confirm', requestState],
    ['ada', 'slow', requestState],
    ['ada', 'confirm', '{}'],
  ]) {
    expect((await call(...refused)).error).toMatchObject({
      code: -32602,
      message: expect.stringContaining('requestState'),
    });
  }
});

test('attaching refuses a server that already has tools', () => {
  const server = new McpServer({ name: 'mine', version: '1' });
  server.registerTool('own', {}, () => ({ content: [] }));
  expect(() => attachToServer(server, describeConnector())).toThrow('tools/list');
});

test('an attached server tells a caller whom `authenticate` refuses nothing of what it offers', async () => {
  const server = new OlderServer({ name: 'mine', version: '1' });
  attachToServer(server, { ...describeConnector(), authenticate: () => undefined });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => 'one' });
  await server.connect(transport);
  const client = await connectOlderClient(
    await listen((request, response) => transport.handleRequest(request, response)),
  );
  const asks = [
    client.listTools(),
    client.listPrompts(),
    client.listResources(),
    client.listResourceTemplates(),
    client.subscribeResource({ uri: 'any://thing' }),
  ];
  await Promise.all(asks.map((ask) => expect(ask).rejects.toThrow('valid credential')));
  await client.close();
});
