import { createHash, createHmac } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { BILLING_TOOL, grouped, publishedBundle } from '../../sandbox/src/fixtures/published-bundle.ts';
import { toUpload } from './bundles.ts';
import { send } from './http.ts';
import { startStack } from './stack.ts';

let stack, tenantId;
beforeAll(async () => {
  stack = await startStack();
  tenantId = await stack.createTenant();
});
afterAll(() => stack.close());

const deploy = (code, secrets) => stack.deploy(code, { tenantId, secrets });
const upload = async (code) => (await stack.createServer(tenantId)).upload(code);
const list = async (server) => (await server.rpc('tools/list')).body.result.tools;
const textOf = async (result) => (await result).content[0].text;
const jsonOf = async (result) => JSON.parse(await textOf(result));
const text = (description) => ({ type: 'string', description });

describe('grouped tools', () => {
  const tools = [
    BILLING_TOOL,
    grouped('ping', ['default'], { description: 'Pings. Quickly', title: 'Ping', annotations: { readOnlyHint: true } }),
    grouped('users', ['admin.ban'], { discriminator: 'op', properties: { action: text('Required for: admin.ban') } }),
    grouped('plain', ['default'], { properties: { action: text('What to do. Required for: default') } }),
    grouped('switch', ['default'], { properties: { action: { enum: ['on', 'off'], description: 'For: default' } } }),
  ];
  let server;
  beforeAll(async () => {
    server = await deploy(publishedBundle({ tools }, undefined, { awaitsFirst: true }));
  });

  test('are listed flat, each action with its own parameters and description', async () => {
    const common = { workspace: text('The workspace'), audience: text('A filter. For: admins') };
    const change = { id: text('The invoice.'), reason: text('Why'), ...common };
    const { annotations } = BILLING_TOOL.definition;
    const schema = (properties, required) => ({ type: 'object', properties, required });
    expect((await list(server)).toSorted((a, b) => a.name.localeCompare(b.name))).toEqual([
      {
        name: 'billing_list',
        description: 'Lists invoices.\n- newest first',
        annotations,
        inputSchema: schema({ status: { type: 'string' }, ...common }, ['workspace']),
      },
      {
        name: 'billing_note',
        description: 'Adds a note',
        annotations,
        inputSchema: schema(change, ['id', 'workspace']),
      },
      {
        name: 'billing_void',
        description: 'Voids one',
        annotations,
        inputSchema: schema(change, ['id', 'reason', 'workspace']),
      },
      {
        name: 'ping',
        title: 'Ping',
        description: 'Pings. Quickly',
        annotations: { readOnlyHint: true },
        inputSchema: schema({}),
      },
      {
        name: 'users_admin_ban',
        description: 'Does it',
        annotations: {},
        inputSchema: schema({ action: { type: 'string' } }, ['action']),
      },
    ]);
  });

  test.each([
    ['billing_list', { status: 'é' }, ['billing', { status: 'é', action: 'list' }]],
    ['billing.list', { action: 'void' }, ['billing', { action: 'list' }]],
    ['ping', undefined, ['ping', { action: 'default' }]],
    ['users_admin_ban', { action: 'mine', op: 'other' }, ['users', { action: 'mine', op: 'admin.ban' }]],
  ])('%s with %j is dispatched with its own discriminator', async (name, args, dispatched) => {
    expect(await jsonOf(server.call(name, args))).toEqual(dispatched);
  });

  test('the deploy warns of Presenters, and of each tool that cannot be called', async () => {
    const { body } = await server.upload(publishedBundle({ tools }));
    expect(body.warnings).toEqual([
      expect.stringMatching(/Presenters are not enforced.*`mcpfusion deploy`/),
      expect.stringMatching(/"plain" is left out.*"action"/),
      expect.stringMatching(/"switch" is left out.*"action"/),
    ]);
  });
});

test.each([
  [
    'two tools with one flat name',
    publishedBundle({ tools: [BILLING_TOOL, grouped('billing_void', ['default'])] }),
    'billing_void',
  ],
  [
    'an entry that builds its own MCP server',
    publishedBundle({}, () => new {}.McpServer()),
    'McpServer is not a constructor',
  ],
  ['a script that the rewriting broke', { script: '#!/usr/bin/env node\nobj.(0,eval)(x)' }, 'SyntaxError'],
  ['a registration without tools', publishedBundle({}), 'failed to start'],
])('%s is refused with the reason', async (_name, code, reason) => {
  const { status, body } = await upload(code);
  expect(status).toBe(422);
  expect(body.message).toContain(reason);
});

describe('a bundle that runs what it is sent', () => {
  const credentials = { API_KEY: { label: 'Key' }, REGION: { label: 'Region', type: 'select' } };
  const code = publishedBundle({ tools: [grouped('run', ['default'])], credentials }, () => {
    const { crypto } = globalThis;
    setInterval(() => crypto, 60_000);
    // oxlint-disable-next-line typescript/no-implied-eval -- Ajv needs it
    return { dispatch: async (_tool, { source }) => new Function(`return (${source})()`)() };
  });
  let server;
  beforeAll(async () => {
    server = await deploy(code, { API_KEY: 'key-of-the-backend', REGION: 'north-of-the-river' });
  });
  const raw = (run) => server.call('run', { source: String(run) });
  const value = (run) =>
    jsonOf(raw(`() => JSON.stringify({ content: [{ type: 'text', text: JSON.stringify((${run})()) }] })`));

  test('reads its secrets from one global, and new ones once they change', async () => {
    const read = () => {
      const secrets = globalThis.__vinkius_secrets;
      return [secrets.API_KEY.length, secrets.OTHER ?? null, 'REGION' in secrets, Object.keys(secrets).sort()];
    };
    expect(await value(read)).toEqual([18, null, true, ['API_KEY', 'REGION']]);
    await stack.api('PUT', `/servers/${server.id}/secrets/API_KEY`, { value: 'second-key-of-the-backend' });
    await expect.poll(async () => (await value(read))[0]).toBe(25);
  });

  test('hashes synchronously, as Node does', async () => {
    const seen = await value(() => {
      const { createHash, createHmac, randomBytes } = globalThis.__nodeCrypto;
      return [
        createHash('md5').update('é').update(Uint8Array.of(255)).update('00ff', 'hex').digest('hex'),
        createHmac('sha256', createHmac('sha1', 'k\ney').update('a').digest()).update('b\n').digest('base64url'),
        createHmac('sha512', '').digest().toString('base64'),
        randomBytes(70_000).toString('hex').slice(-32),
      ];
    });
    expect(seen).toEqual([
      createHash('md5').update('é').update(Uint8Array.of(255)).update('00ff', 'hex').digest('hex'),
      createHmac('sha256', createHmac('sha1', 'k\ney').update('a').digest()).update('b\n').digest('base64url'),
      createHmac('sha512', '').digest('base64'),
      expect.stringMatching(/^(?!0{32})[\da-f]{32}$/),
    ]);
  });

  test('an error loses its stack frames and its secrets', async () => {
    const result = await raw(() => {
      const { API_KEY, REGION } = globalThis.__vinkius_secrets;
      const { stack } = new Error(`Refused ${API_KEY} in ${REGION}`);
      return JSON.stringify({ isError: true, content: [{ type: 'text', text: `<message>${stack}</message>` }] });
    });
    expect(result.isError).toBe(true);
    expect(result.content[0].text).toMatch(/^<message>Error: Refused \S+ in north-of-the-river<\/message>$/);
    expect(result.content[0].text).not.toContain('key-of-the-backend');
  });

  test('structured content passes', async () => {
    const result = await raw(() => '{"content":[],"structuredContent":{"a":1}}');
    expect(result).toMatchObject({ content: [], structuredContent: { a: 1 } });
  });

  test.each([
    [() => '{"isInputRequired":true,"inputRequests":{}}', 'ask for input'],
    [() => '{"resultType":"input_required","inputRequests":{}}', 'no MCP result'],
    [() => 'not JSON', 'no MCP result'],
    [() => undefined, 'no MCP result'],
    [() => '{"content":[{"type":"other"}]}', 'result_invalid'],
    [() => JSON.stringify({ content: [{ type: 'text', text: 'x'.repeat(9e6) }] }), 'result_too_large'],
    [() => Promise.reject(new Error('broke')), 'broke'],
  ])('%s ends in a clean error', async (run, words) => {
    const result = await raw(run);
    expect(result).toMatchObject({ isError: true, content: [{ text: expect.stringContaining(words) }] });
    expect(result.content[0].text).not.toContain('    at ');
  });
});

test("the upload's claims let a read-only token call a group's query, and none of its other actions", async () => {
  const server = await stack.createServer(tenantId);
  const tools = [{ name: 'billing.list', description: 'From the upload', readOnly: true }];
  const body = { ...toUpload(publishedBundle({ tools: [BILLING_TOOL] }).script), tools };
  await send('POST', `${stack.url}/servers/${server.id}/deploy`, { token: server.deployToken, body });
  const reader = { name: 'reader', kind: 'agent', readOnly: true };
  const { token } = (await stack.api('POST', `/servers/${server.id}/tokens`, reader)).body;

  const listed = (await server.rpc('tools/list', {}, { token })).body.result.tools;
  expect(listed).toMatchObject([{ name: 'billing_list', description: 'From the upload' }]);
  expect(await jsonOf(server.call('billing_list', { action: 'void' }, { token }))).toEqual([
    'billing',
    { action: 'list' },
  ]);
  expect((await server.rpc('tools/call', { name: 'billing_void' }, { token })).body.error).toBeDefined();
});

test('a prompt is served', async () => {
  const server = await deploy(
    publishedBundle({ tools: [], prompts: [{ name: 'greet' }] }, () => ({
      prompt_get: async (name) => ({ messages: [{ role: 'user', content: { type: 'text', text: name } }] }),
    })),
  );
  expect((await server.rpc('prompts/get', { name: 'greet' })).body.result.messages[0].content.text).toBe('greet');
});

describe('state', () => {
  const config = { id: 'order', initial: 'open', states: { open: { on: { PAY: 'paid' } }, paid: { type: 'final' } } };
  const tools = [grouped('order', ['pay', 'count']), grouped('ship', ['default'])];
  const main = () => {
    const state = { count: 0 };
    return {
      getState: () => JSON.stringify(state),
      setState: (json) => Object.assign(state, JSON.parse(json)),
      async dispatch(_tool, { fails }) {
        const { count } = state;
        await new Promise((resolve) => setTimeout(resolve, 1));
        state.count = count + 1;
        return JSON.stringify({ isError: fails, content: [{ type: 'text', text: String(state.count) }] });
      },
    };
  };

  test('loses no update, and outlives its isolate', async () => {
    const server = await deploy(publishedBundle({ tools }, main));
    await Promise.all(Array.from({ length: 20 }, () => server.call('order_count')));
    await server.upload(publishedBundle({ tools, version: '2.2.0' }, main));
    expect(await textOf(server.call('order_count'))).toBe('21');
  });

  test('a machine gates the tools that are bound to it, for each client', async () => {
    const bindings = [
      { tool: 'order.pay', states: ['open'], event: 'PAY' },
      { tool: 'ship', states: ['paid'] },
    ];
    const server = await deploy(publishedBundle({ tools, fsm: { config, bindings } }, main));
    const other = (await stack.api('POST', `/servers/${server.id}/tokens`, { name: 'other', kind: 'agent' })).body;
    await server.call('order_pay', { fails: true });
    expect(await textOf(server.call('ship'))).toContain('FORBIDDEN');
    expect(await textOf(server.call('order_pay'))).toBe('2');
    expect(await textOf(server.call('order_pay'))).toContain('FORBIDDEN');
    expect(await textOf(server.call('ship'))).toBe('3');
    expect(await textOf(server.call('ship', {}, { token: other.token }))).toContain('FORBIDDEN');
    expect((await list(server)).map(({ name }) => name).sort()).toEqual(['order_count', 'ship']);
  });

  test.each([
    [[], 'gates no tool'],
    [[{ tool: 'typo', states: ['paid'] }], '"typo", which is not a tool'],
  ])('a machine with the bindings %j gates nothing, and the deploy says so', async (bindings, warning) => {
    const server = await stack.createServer(tenantId);
    const { body } = await server.upload(publishedBundle({ tools, fsm: { config, bindings } }, main));
    expect(body.warnings[1]).toContain(warning);
    expect(await textOf(server.call('ship'))).toBe('1');
  });
});
