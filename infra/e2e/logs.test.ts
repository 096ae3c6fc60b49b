import { afterAll, beforeAll, expect, test } from 'vitest';
import { withTools } from './bundles.ts';
import { startCli, writeProject, type Project } from './cli.ts';
import { bodyOf } from './http.ts';
import { startBackend, type Backend } from './loopback.ts';
import { startStack, TEST_STORES, type Stack, type TestServer } from './stack.ts';

const WAIT = { timeout: 20_000 };
const KEY = 'key-of-the-backend';
const SOURCE = `import { initMCPFusion, requireCredential, startServer } from '@mcpfusion/core';
import { charge } from './billing.ts';
const f = initMCPFusion();
const registry = f.registry();
registry.registerAll(
  f.query('pay').handle(async () => {
    console.log('paying with', requireCredential('API_KEY'));
    return charge(await fetch(requireCredential('API_URL') + '/charges?card=private-path'));
  }),
  f.query('say').withString('text', 'What to print').handle(({ text }) => (console.warn(text), { said: text })),
  f.query('headers').handle((_input, ctx) => (console.log(ctx.headers), 'done')),
);
startServer({ name: 'test', registry });
`;
const BILLING = `export function charge(response: Response) {
  if (!response.ok) throw new RangeError('the charge was declined');
}
`;

let stack: Stack;
let backend: Backend;
let project: Project;
let server: TestServer;

beforeAll(async () => {
  backend = await startBackend((_request, response) => response.writeHead(402).end());
  stack = await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } });
  server = await stack.createServer();
  for (const [name, value] of Object.entries({ API_KEY: KEY, API_URL: backend.url })) {
    bodyOf(await stack.api('PUT', `/servers/${server.id}/secrets/${name}`, { value }));
  }
  project = await writeProject({ 'src/server.ts': SOURCE, 'src/billing.ts': BILLING });
  await project.run('remote', stack.url, '--token', server.deployToken);
  const { code, stderr } = await project.run('deploy');
  if (code !== 0) throw new Error(stderr);
}, 60_000);

afterAll(async () => {
  for (const resource of [stack, backend, project]) await resource[Symbol.asyncDispose]();
});

async function call(target: TestServer, name: string, args = {}, via?: string) {
  const { headers } = await target.rpc('tools/call', { name, arguments: args }, { via });
  return String(headers.get('fusegate-call-id'));
}

async function reportOf(target: TestServer, callId: string, lines = 1) {
  const read = async () => (await stack.api('GET', `/servers/${target.id}/calls/${callId}`)).body;
  await expect.poll(async () => (await read()).logs?.length, WAIT).toBeGreaterThanOrEqual(lines);
  return await read();
}

async function tokenOf(role: string, tenantId = server.tenantId) {
  return { token: bodyOf(await stack.api('POST', `/tenants/${tenantId}/tokens`, { name: role, role })).token };
}

test("a failed call is explained with its output, its request and a stack in the author's files", async () => {
  const callId = await call(server, 'pay');
  const { event, logs } = await reportOf(server, callId, 3);
  expect(event).toMatchObject({ type: 'tool.call', tool: 'pay', outcome: 'tool_error', principal: { name: 'agent' } });
  expect(event).not.toHaveProperty('address');
  const host = new URL(backend.url).host;
  expect(logs).toMatchObject([
    { callId, source: 'console', level: 'info', text: 'paying with [REDACTED]' },
    { callId, source: 'request', level: 'warn', request: { method: 'GET', host, status: 402, outcome: 'ok' } },
    {
      callId,
      level: 'error',
      text: expect.stringMatching(
        /RangeError: the charge was declined\n +at src\/billing\.ts:2:27\n +at src\/server\.ts:8:/,
      ),
    },
  ]);

  const { stdout, code } = await project.run('logs', '--call', callId.toUpperCase());
  expect(code).toBe(0);
  expect(stdout).toMatch(/^Outcome +tool_error in [\d.]+ ms$/m);
  expect(stdout).toContain('at src/billing.ts:2:27');
  expect(stdout).toContain(`GET ${host} 402 in`);
  expect(stdout + JSON.stringify(logs)).not.toMatch(/key-of-the-backend|private-path|connector\.js/);
  expect(stack.node.output()).not.toMatch(/paying with|declined/);

  await project.write({ 'src/billing.ts': `// One more line.\n${BILLING}` });
  expect((await project.run('deploy')).stdout).toContain('restored');
  expect((await reportOf(server, callId)).logs[2].text).toContain('src/billing.ts:3:27');
});

test("the caller's identity token is masked", async () => {
  const { logs } = await reportOf(server, await call(server, 'headers'));
  expect(logs[0].text).toContain('"authorization":"Bearer [REDACTED]"');
});

test("a secret in a request's host is masked", async () => {
  const tool = `f.query('get').handle(async () => (await fetch('http://' + sdk.requireCredential('HOST'))).status)`;
  const secretive = await stack.deploy(withTools(tool), { secrets: { HOST: new URL(backend.url).host } });
  const { logs } = await reportOf(secretive, await call(secretive, 'get'));
  expect(logs).toMatchObject([{ request: { host: '[REDACTED]', status: 402 } }]);
});

test('a call that the gateway ends says why', async () => {
  const slow = await stack.deploy(withTools(`f.query('hang').handle(() => new Promise(() => {}))`));
  bodyOf(await stack.api('PATCH', `/servers/${slow.id}`, { timeoutMs: 100 }));
  const { logs } = await reportOf(slow, await call(slow, 'hang'));
  expect(logs[0]).toMatchObject({ source: 'gateway', text: expect.stringMatching(/^deadline_exceeded: .*100 ms/) });
});

test('a refused call, which logs nothing, is explained by its event', async () => {
  const { stdout } = await project.run('logs', '--call', await call(server, 'no_such_tool'));
  expect(stdout).toMatch(/Tool +no_such_tool\n[^]*Outcome +unknown_tool[^]*It logged nothing/);
});

test('the CLI follows a log from any node, as plain text, until its token is revoked', async () => {
  const via = TEST_STORES && (await stack.addNode({ FUSEGATE_ROLES: 'gateway' })).url;
  await reportOf(server, await call(server, 'say', { text: 'before it began' }));
  const { id, token } = bodyOf(await stack.api('POST', `/servers/${server.id}/tokens`, { name: 'x', kind: 'deploy' }));
  await using cli = startCli(['logs', '-n', '1', '--token', token], { cwd: project.path });
  await expect.poll(() => cli.output(), WAIT).toContain('before it began');

  const text = '\u001b[31mred\u001b[0m \u001b]0;title\u0007\u009b2J a\rb\0\u202e\ud800\n2027-01-01 error forged';
  const callId = await call(server, 'say', { text }, via);
  await expect.poll(() => cli.output(), WAIT).toContain('forged');
  expect(cli.output()).toContain(`warn   ${callId}  console: red `);
  expect(cli.output()).not.toMatch(/[^\P{Cc}\n]|\u202e|^2027-01-01/mu);
  expect(cli.output().trimEnd().split('\n')).toHaveLength(3);
  const { stdout } = await project.run('logs', '--no-follow', '--json', '-n', '1');
  expect(JSON.parse(stdout).text).toBe(text.toWellFormed());

  bodyOf(await stack.api('DELETE', `/tokens/${id}`));
  expect(await cli.exited).toMatchObject({ code: 1, stderr: expect.stringContaining('revoked') });
});

test('the CLI names what is wrong with its arguments', async () => {
  const stderrOf = async (...args: string[]) => (await project.run('logs', ...args)).stderr;
  expect(await stderrOf('--call', '../tokens')).toContain('not the id of a call');
  expect(await stderrOf('--call', crypto.randomUUID())).toContain('no record of such a call');
  expect(await stderrOf('-n', 'many')).toContain('--lines takes a number');
});

test('pages in either direction give each line once', async () => {
  const counter = await stack.deploy(
    withTools(`f.query('count').withNumber('from', 'n').handle(({ from }) => {
      for (let n = from; n < from + 5; n++) console.log(n);
      return 'done';
    })`),
  );
  for (const from of [0, 5, 10]) await reportOf(counter, await call(counter, 'count', { from }), 5);
  const page = async (query: string) => bodyOf(await stack.api('GET', `/servers/${counter.id}/logs?${query}`));
  const all = Array.from({ length: 15 }, (_, n) => String(n));
  for (const limit of [1, 4, 5, 15]) {
    const [older, newer] = [[], []] as { id: number; text: string }[][];
    for (let from = ''; ;) {
      const { items, nextCursor } = await page(`limit=${limit}${from}`);
      older.unshift(...items.toReversed());
      if (!nextCursor) break;
      from = `&cursor=${nextCursor}`;
    }
    for (let items; (items = (await page(`limit=${limit}&after=${newer.at(-1)?.id ?? 0}`)).items).length > 0;) {
      newer.push(...items.toReversed());
    }
    expect([older, newer].map((lines) => lines.map(({ text }) => text))).toEqual([all, all]);
  }
});

test("a flood is cut off and says so, while its own error and a neighbour's line are kept", async () => {
  const chatty = await stack.deploy(
    withTools(`f.query('flood').handle(() => {
      for (let n = 0; n < 90; n++) console.log('x'.repeat(8000));
      throw new Error('after the flood');
    })`),
  );
  const callId = await call(chatty, 'flood');
  await reportOf(server, await call(server, 'say', { text: 'a neighbour' }));
  const read = async () => JSON.stringify((await stack.api('GET', `/servers/${chatty.id}/logs?limit=200`)).body);
  await expect.poll(read, WAIT).toContain('after the flood');
  expect(await read()).toMatch(/dropped: \d+/);
  expect((await reportOf(chatty, callId)).logs.length).toBeLessThan(90);
});

test('only those who may deploy a server read its log', async () => {
  const callId = await call(server, 'say', { text: 'private' });
  await reportOf(server, callId);
  const sibling = await stack.createServer(server.tenantId);
  const callers = [
    [await tokenOf('developer'), 200],
    [{ token: server.deployToken }, 200],
    [await tokenOf('viewer'), 403],
    [{ token: sibling.deployToken }, 403],
    [await tokenOf('owner', await stack.createTenant()), 404],
    [{ token: server.token }, 401],
    [{ token: '' }, 401],
  ] as const;
  for (const [caller, status] of callers) {
    for (const path of ['logs', `calls/${callId}`]) {
      expect((await stack.api('GET', `/servers/${server.id}/${path}`, undefined, caller)).status).toBe(status);
    }
  }
  expect((await stack.api('GET', `/servers/${sibling.id}/calls/${callId}`)).status).toBe(404);
  for (const query of ['after=-1', 'after=1&cursor=2', 'limit=201', 'cursor=x', 'after=1e30']) {
    expect((await stack.api('GET', `/servers/${server.id}/logs?${query}`)).status).toBe(400);
  }
});

test('an admin captures arguments and results for a time, and each step is audited', async () => {
  const [admin, developer] = [await tokenOf('admin'), await tokenOf('developer')];
  const path = `/servers/${server.id}/capture`;
  const read = (callId: string, caller = admin) =>
    stack.api('GET', `/servers/${server.id}/calls/${callId}/capture`, undefined, caller);
  const before = await call(server, 'say', { text: 'before' });
  expect((await stack.api('PUT', path, { minutes: 5 }, developer)).status).toBe(403);
  for (const minutes of [0, 1441, '5']) expect((await stack.api('PUT', path, { minutes }, admin)).status).toBe(400);
  const { until } = bodyOf(await stack.api('PUT', path, { minutes: 5 }, admin));
  expect(bodyOf(await stack.api('GET', path))).toEqual({ until });

  const during = await call(server, 'say', { text: `with ${KEY}` });
  const long = await call(server, 'say', { text: 'y'.repeat(40_000) });
  bodyOf(await stack.api('DELETE', path, undefined, admin));
  const stopped = await call(server, 'say', { text: 'stopped' });
  bodyOf(await stack.api('PUT', path, { minutes: 0.001 }, admin));
  await expect.poll(async () => bodyOf(await stack.api('GET', path)), WAIT).toEqual({ until: null });
  const expired = await call(server, 'say', { text: 'expired' });
  await reportOf(server, expired);

  await expect.poll(async () => (await reportOf(server, long)).captured, WAIT).toBe(true);
  const capture = bodyOf(await read(during));
  expect(capture).toMatchObject({ arguments: '{"text":"with [REDACTED]"}', truncated: false });
  expect(JSON.parse(JSON.parse(capture.result).content[0].text)).toEqual({ said: 'with [REDACTED]' });
  expect((await reportOf(server, during)).event).toMatchObject({ type: 'tool.call', outcome: 'ok' });
  const cut = bodyOf(await read(long));
  expect([cut.truncated, cut.arguments.length]).toEqual([true, 32_000]);
  for (const callId of [before, stopped, expired]) expect((await read(callId)).status).toBe(404);
  for (const caller of [developer, { token: server.deployToken }])
    expect((await read(during, caller)).status).toBe(403);
  expect((await read(during, await tokenOf('owner', await stack.createTenant()))).status).toBe(404);

  const events = (await stack.events(server.tenantId)).filter(({ type }) => type.startsWith('capture.'));
  expect(events).toMatchObject([
    { type: 'capture.started', until, serverId: server.id, principal: { name: 'admin' } },
    { type: 'capture.stopped' },
    { type: 'capture.started' },
    { type: 'capture.read', callId: during, principal: { name: 'admin' } },
    { type: 'capture.read', callId: long },
  ]);
});

test('a restart loses no line, and the CLI follows on after it', async () => {
  await reportOf(server, await call(server, 'say', { text: 'first' }));
  await using cli = startCli(['logs', '-n', '1', '--json'], { cwd: project.path });
  const texts = () => cli.output().match(/(?<="text":")\w+/g);
  await expect.poll(texts, WAIT).toEqual(['first']);
  await call(server, 'say', { text: 'second' });
  await stack.restart();
  await call(server, 'say', { text: 'third' });
  await expect.poll(texts, WAIT).toEqual(['first', 'second', 'third']);
});
