import * as fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { withTools } from './bundles.ts';
import { send } from './http.ts';
import { startBackend } from './loopback.ts';
import { startStack, TEST_STORES } from './stack.ts';
import { modernRequest, openStream } from './streams.ts';

const backend = await startBackend();
const source = `
  import { defineResource, definePrompt, initMCPFusion, PromptMessage, startServer } from '@mcpfusion/core';
  const f = initMCPFusion();
  const registry = f.registry();
  const form = { message: 'Who?', requestedSchema: { type: 'object', properties: { name: { type: 'string' } } } };
  registry.registerAll(
    f.query('open.echo').handle(() => 'echo'),
    f.query('open.ask').withOptionalString('why').handle(async (_, { mcp }) => (await mcp.elicit('who', form)).content.name),
    f.query('open.talk').handle((_, { mcp }) => (mcp.log('info', 'chat'), mcp.log('error', 'alarm'), mcp.progress(1, 2), 'done')),
    f.query('open.touch').withString('uri').handle(({ uri }, { mcp }) => mcp.resourceUpdated(uri)),
    f.query('open.hang').handle((_, { mcp }) => new Promise(() => {
      mcp.signal.addEventListener('abort', () => fetch('${backend.url}/aborted/' + mcp.callId));
      mcp.progress(0, 1, mcp.callId);
    })),
    f.action('closed.wipe').handle(() => fetch('${backend.url}/wiped').then(() => 'wiped')),
  );
  startServer({
    name: 'protocol',
    registry,
    prompts: ['open.hint', 'closed.hint'].map((name) => definePrompt(name, { handler: () => ({ messages: [PromptMessage.user(name)] }) })),
    resources: [
      defineResource('open.note', { uri: 'notes://{id}', handler: (_, { id }) => id }),
      defineResource('closed.vault', { uri: 'vault://gold', handler: () => 'gold' }),
      defineResource('open.slow', { uri: 'slow://{a}{b}{c}{d}{e}{f}{g}!', handler: () => '' }),
    ],
  });`;

const env = { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32', FUSEGATE_ALLOWED_ORIGINS: 'https://App.example.com/' };
const stack = await startStack({ env });
afterAll(() => Promise.all([stack.close(), backend[Symbol.asyncDispose]()]));
// In production mode, whatever a test sends "elsewhere" lands on another node.
const elsewhere = TEST_STORES ? (await stack.addNode()).url : stack.url;
const server = await stack.deploy({ source });
const mint = async (settings) =>
  (await stack.api('POST', `/servers/${server.id}/tokens`, { name: 't', kind: 'agent', ...settings })).body;
const limited = await mint({ tools: ['open.*'] });
const patiently = { timeout: 20_000 };

function modern(method, params, token = server.token, base = stack.url) {
  const [headers, body] = modernRequest(token, method, params);
  return send('POST', `${base}/mcp/${server.id}`, { headers, body });
}

async function startSession(token = server.token) {
  const { headers } = await server.rpc(
    'initialize',
    { protocolVersion: '2025-11-25', capabilities: { elicitation: {} } },
    { token },
  );
  const own = { authorization: `Bearer ${token}`, 'mcp-session-id': headers.get('mcp-session-id') };
  return {
    headers: own,
    stream: (params) => openStream(server.url, own, params && { jsonrpc: '2.0', id: 7, method: 'tools/call', params }),
    tell: (message, changes) =>
      send('POST', `${elsewhere}/mcp/${server.id}`, {
        headers: { ...own, ...changes },
        body: { jsonrpc: '2.0', ...message },
      }),
  };
}

describe('what real clients send', () => {
  test.each(['', '*/*', 'application/json'])(
    'Accept "%s" is answered in JSON, even when the tool reports progress',
    async (accept) => {
      const { body } = await server.rpc(
        'tools/call',
        { name: 'open_talk', _meta: { progressToken: 1 } },
        { headers: { accept } },
      );
      expect(body.result.content[0].text).toBe('done');
    },
  );

  test('a GET that is offered no stream gets 405', async () => {
    expect(
      (await send('GET', server.url, { token: server.token, headers: { accept: 'text/event-stream' } })).status,
    ).toBe(405);
  });

  test('a silent stream gets keep-alive comments', async () => {
    const { headers } = await startSession();
    const response = await fetch(server.url, { headers: { ...headers, accept: 'text/event-stream' } });
    let text = '';
    for await (const chunk of response.body) if ((text += Buffer.from(chunk).toString()).length > 3) break;
    expect(text).toBe(':\n\n:\n\n');
  });

  test('a notification gets 202 and no body', async () => {
    const body = { jsonrpc: '2.0', method: 'notifications/initialized' };
    expect(await send('POST', server.url, { token: server.token, body })).toMatchObject({ status: 202, text: '' });
  });

  test('a batch is refused, and a call without an id is ignored: neither runs', async () => {
    const call = { jsonrpc: '2.0', method: 'tools/call', params: { name: 'closed_wipe' } };
    const post = (body) => send('POST', server.url, { token: server.token, body });
    expect(await post([{ ...call, id: 1 }])).toMatchObject({ status: 400, body: { error: { code: -32600 } } });
    expect((await post(call)).status).toBe(202);
    expect(backend.requests.map(({ url }) => url)).not.toContain('/wiped');
  });

  test('a 2026-07-28 list has its type and cache hints, and only names that every client accepts', async () => {
    const { result } = (await modern('tools/list')).body;
    expect(result).toMatchObject({ resultType: 'complete', ttlMs: 0, cacheScope: 'private' });
    expect(result.tools.map(({ name }) => name).join()).toMatch(/^open_echo(,[\w-]{1,64})+$/);
  });

  test('a schema is repaired where that keeps its meaning, and the deploy warns where not', async () => {
    const tool = (name, schema) => ({ id: name, listing: { name, inputSchema: { type: 'object', ...schema } } });
    const tools = [
      tool('a', { properties: { list: { $ref: '#/$defs/l' } }, $defs: { l: { type: 'array' } } }),
      tool('b', { oneOf: [{}, {}] }),
    ];
    const own = await stack.createServer();
    const { body } = await own.upload({
      script: `__fusegate.register({ handle() {}, manifest: ${JSON.stringify({ name: 'n', version: '1', tools, credentials: {} })} })`,
    });
    expect(body.warnings).toEqual([expect.stringContaining('of b has "oneOf"')]);
    expect((await own.rpc('tools/list')).body.result.tools[0].inputSchema.properties).toEqual({
      list: { type: 'array', items: {} },
    });
  });

  test('a page of another origin is refused, unless the operator allowed it', async () => {
    const from = (origin, method = 'POST') =>
      send(method, server.url, {
        token: server.token,
        headers: { origin },
        body: { jsonrpc: '2.0', id: 1, method: 'ping' },
      });
    expect((await from('https://other.example.com')).status).toBe(403);
    expect((await from('https://app.example.com', 'OPTIONS')).status).toBe(204);
    expect((await from('https://app.example.com')).headers.get('access-control-allow-origin')).toBe(
      'https://app.example.com',
    );
  });
});

test('a grant covers tools, prompts and resources alike, in lists and in use', async () => {
  const { token } = limited;
  for (const method of ['tools/list', 'prompts/list', 'resources/list', 'resources/templates/list']) {
    expect((await server.rpc(method, {}, { token })).text).not.toContain('closed');
  }
  for (const [method, params] of [
    ['prompts/get', { name: 'closed_hint' }],
    ['resources/read', { uri: 'vault://gold' }],
  ]) {
    expect((await modern(method, params, token)).body.error.code).toBe(-32602);
    expect((await modern(method, params)).body.result).toBeDefined();
  }
  expect((await modern('resources/read', { uri: 'notes://7' }, token)).body.result.contents).toMatchObject([
    { text: '7' },
  ]);
  const reader = await mint({ readOnly: true });
  expect((await modern('tools/call', { name: 'closed_wipe' }, reader.token)).body.error.code).toBe(-32602);
});

test('a long list comes in pages', async () => {
  const own = await stack.deploy(
    withTools(`...Array.from({ length: 1001 }, (_, i) => f.query('t' + i).handle(() => i))`),
  );
  const { tools, nextCursor: cursor } = (await own.rpc('tools/list')).body.result;
  expect(tools).toHaveLength(1000);
  expect((await own.rpc('tools/list', { cursor })).body.result).toEqual({
    tools: [expect.objectContaining({ name: 't1000' })],
  });
  expect((await own.rpc('tools/list', { cursor: 'made up' })).body.error.code).toBe(-32602);
});

test('a template that would backtrack for ever is stopped', async () => {
  const own = await stack.deploy({ source });
  expect((await own.rpc('resources/read', { uri: `slow://${'a'.repeat(2000)}` })).body.error.message).toContain(
    'took too long',
  );
});

test('a 2025 client answers an elicitation through another node, and nobody else can answer for it', async () => {
  const session = await startSession();
  using call = await session.stream({ name: 'open_ask' });
  await expect.poll(() => call.messages[0]?.method, patiently).toBe('elicitation/create');
  const answer = (name) => ({ id: call.messages[0].id, result: { action: 'accept', content: { name } } });
  await session.tell(answer('forged'), { authorization: `Bearer ${limited.token}` });
  await session.tell(answer('true'));
  await call.ended;
  expect(call.messages[1]).toMatchObject({ id: 7, result: { content: [{ text: 'true' }] } });
});

test('a request state opens on any node, but only for the same principal and call', async () => {
  const { requestState } = (await modern('tools/call', { name: 'open_ask' })).body.result;
  const retry = {
    name: 'open_ask',
    requestState,
    inputResponses: { who: { action: 'accept', content: { name: 'me' } } },
  };
  expect((await modern('tools/call', retry, server.token, elsewhere)).body.result.content[0].text).toBe('me');
  expect((await modern('tools/call', retry, limited.token)).body.error.code).toBe(-32602);
  expect((await modern('tools/call', { ...retry, arguments: { why: 'other' } })).body.error.code).toBe(-32602);
});

test("a 2025 client's log level holds on every node", async () => {
  const session = await startSession();
  await session.tell({ id: 1, method: 'logging/setLevel', params: { level: 'warning' } });
  using call = await session.stream({ name: 'open_talk', _meta: { progressToken: 'p' } });
  await call.ended;
  expect(call.messages).toMatchObject([
    { params: { data: 'alarm' } },
    { params: { progressToken: 'p', progress: 1 } },
    { id: 7 },
  ]);
});

test("a cancellation reaches the connector: a 2025 client's notice on another node, or a closed stream", async () => {
  const hang = { name: 'open_hang', _meta: { progressToken: 1 } };
  const session = await startSession();
  const calls = [
    await session.stream(hang),
    await openStream(server.url, ...modernRequest(server.token, 'tools/call', hang)),
  ];
  await expect.poll(() => calls.every(({ messages }) => messages.length > 0), patiently).toBe(true);
  await session.tell({ method: 'notifications/cancelled', params: { requestId: 7 } });
  calls[1][Symbol.dispose]();
  const callIds = calls.map(({ messages }) => messages[0].params.message);
  await expect
    .poll(() => backend.requests.map(({ url }) => url), patiently)
    .toEqual(expect.arrayContaining(callIds.map((id) => `/aborted/${id}`)));
  const outcomes = async () =>
    (await stack.events(server.tenantId))
      .filter(({ callId }) => callIds.includes(callId))
      .map(({ outcome }) => outcome);
  await expect.poll(outcomes, patiently).toEqual(['cancelled', 'cancelled']);
});

test('subscribers of both eras hear of a resource that they may read, and of no other', async () => {
  const uris = ['vault://gold', 'notes://1'];
  const session = await startSession(limited.token);
  using older = await session.stream();
  for (const uri of uris) await session.tell({ id: 1, method: 'resources/subscribe', params: { uri } });
  using newer = await openStream(
    server.url,
    ...modernRequest(limited.token, 'subscriptions/listen', { notifications: { resourceSubscriptions: uris } }),
  );
  for (const uri of ['notes://2', ...uris]) await server.call('open_touch', { uri }, { via: elsewhere });
  const updated = { method: 'notifications/resources/updated', params: { uri: 'notes://1' } };
  await expect.poll(() => older.messages, patiently).toMatchObject([updated]);
  await expect.poll(() => newer.messages.slice(1), patiently).toMatchObject([updated]);
});

test.each([
  ['a revocation', ({ id }) => stack.api('DELETE', `/tokens/${id}`), 401],
  [
    'a kill switch',
    ({ id }) => stack.api('POST', `/tenants/${server.tenantId}/kill-switches`, { principalId: id }),
    403,
  ],
])('%s closes open streams and stops running calls on another node', async (_name, withdraw, status) => {
  const agent = await mint();
  const url = `${elsewhere}/mcp/${server.id}`;
  using listening = await openStream(url, ...modernRequest(agent.token, 'subscriptions/listen', { notifications: {} }));
  using running = await openStream(
    url,
    ...modernRequest(agent.token, 'tools/call', { name: 'open_hang', _meta: { progressToken: 1 } }),
  );
  await withdraw(agent);
  await Promise.all([listening.ended, running.ended]);
  expect(running.messages.at(-1).result.content[0].text).toContain('The call was stopped');
  expect((await modern('tools/call', { name: 'open_echo' }, agent.token, elsewhere)).status).toBe(status);
  expect((await server.call('open_echo')).content[0].text).toBe('echo');
});

test('no malformed request gets a 5xx, or runs what its principal may not call', async () => {
  const junk = fc.jsonValue({ maxDepth: 2 });
  const mostly = (...good) => fc.oneof({ arbitrary: fc.constantFrom(...good), weight: 4 }, junk);
  const name = mostly(
    'closed_wipe',
    'closed.wipe',
    'CLOSED_WIPE',
    'open_echo',
    '__proto__',
    'constructor',
    ['closed_wipe'],
    '\0\ud800',
  );
  const fields = {
    name,
    uri: mostly('notes://%', 'vault://gold'),
    arguments: mostly({}, { name: 'closed_wipe' }),
    cursor: junk,
    level: junk,
    ref: junk,
    requestState: junk,
    inputResponses: junk,
    notifications: junk,
  };
  const params = fc.record(
    { ...fields, _meta: mostly(modernRequest('', '')[1].params._meta) },
    { requiredKeys: ['name'] },
  );
  const method = mostly(
    'tools/call',
    'tools/call',
    'tools/list',
    'prompts/get',
    'resources/read',
    'resources/subscribe',
    'completion/complete',
    'logging/setLevel',
    'initialize',
    'subscriptions/listen',
  );
  const message = fc.record({ jsonrpc: mostly('2.0'), id: mostly(1), method, params });
  const damage = fc.constantFrom(
    ...Array(6).fill((text) => text),
    (text) => text.slice(0, -2),
    (text) => `[${text}]`,
    (text) => text.replace('"name":', '"name":"open_echo","name":'),
    (text) => text.replace('"name":', `"deep":${'['.repeat(20_000)}${']'.repeat(20_000)},"name":`),
  );
  await fc.assert(
    fc.asyncProperty(message, damage, fc.boolean(), async (body, spoil, isModern) => {
      const routing = {
        'mcp-protocol-version': '2026-07-28',
        'mcp-method': encodeURI(JSON.stringify(body.method)).replaceAll('%22', ''),
        'mcp-name': 'open_echo',
      };
      const { status, text } = await send('POST', server.url, {
        token: limited.token,
        headers: isModern ? routing : {},
        body: spoil(JSON.stringify(body)),
      });
      expect(status).toBeLessThan(500);
      expect(text).not.toMatch(/wiped|"text":"gold"/);
    }),
    { seed: 1, numRuns: 600 },
  );
  const padded = (bytes) => server.rpc('ping', { pad: 'x'.repeat(bytes) }, { token: limited.token });
  expect((await padded(4 * 2 ** 20 - 100)).status).toBe(200);
  expect((await padded(4 * 2 ** 20)).status).toBe(413);
  expect(backend.requests.map(({ url }) => url)).not.toContain('/wiped');
});

test('a body is JSON or is refused, and an empty one still gets the challenge', async () => {
  const post = (init) => fetch(server.url, { method: 'POST', ...init });
  const authorization = `Bearer ${server.token}`;
  const body = '{"jsonrpc":"2.0","id":1,"method":"ping"}';
  expect((await post({})).headers.get('www-authenticate')).toContain('resource_metadata');
  for (const [type, status] of Object.entries({
    'Application/JSON; charset=utf-8': 200,
    'application/jsonp': 415,
    'text/plain; application/json': 415,
  })) {
    expect((await post({ body, headers: { authorization, 'content-type': type } })).status).toBe(status);
  }
  const headers = { authorization, 'content-type': 'application/json' };
  expect((await fetch(`${server.url}/?from=here`, { method: 'POST', headers, body })).status).toBe(200);
});
