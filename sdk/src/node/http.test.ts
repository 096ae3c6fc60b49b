import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { text } from 'node:stream/consumers';
import { initMCPFusion, requireCredential, startServer } from '@mcpfusion/core';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { MAX_SESSIONS } from '../targets/sessions.ts';

const BOTH = 'application/json, text/event-stream';
const CALL = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'who' } };
const HELLO = {
  jsonrpc: '2.0',
  id: 0,
  method: 'initialize',
  params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } },
};
const ran = vi.fn();

beforeEach(() => {
  ran.mockClear();
  const log = vi.spyOn(console, 'error').mockImplementation(() => {});
  return () => {
    log.mockRestore();
    vi.unstubAllEnvs();
  };
});

async function serve(options = {}) {
  const f = initMCPFusion();
  const registry = f.registry();
  registry.registerAll(
    f.query('who').handle((_, ctx) => (ran(), `caller=${ctx.principal.id}`)),
    f.query('wait').handle(async (_, ctx) => {
      ran('started');
      await once(ctx.mcp.signal, 'abort');
      ran('aborted');
    }),
    f.query('leak').handle(() => `${requireCredential('KEY')} at ${requireCredential('BASE')}`),
  );
  const server = await startServer({ name: 'test', registry, transport: 'http', port: 0, ...options });
  onTestFinished(() => server.close());
  // `fetch` would choose Host and Accept by itself.
  async function send(body, headers = {}, method = 'POST') {
    const sending = httpRequest(server.url, { method, headers: { 'content-type': 'application/json', ...headers } });
    const [response] = await once(sending.end(typeof body === 'object' ? JSON.stringify(body) : body), 'response');
    return { status: response.statusCode, headers: response.headers, text: await text(response) };
  }
  return { url: new URL(server.url), send };
}

test('it listens on loopback, and the environment comes before the options', async () => {
  vi.stubEnv('MCPFUSION_TRANSPORT', ' HTTP ');
  vi.stubEnv('MCPFUSION_PORT', '0');
  const { url } = await serve({ transport: 'stdio', port: 'unused' });
  expect(url.href).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
});

test('a bad setting or a taken port is named', async () => {
  await expect(serve({ transport: 'sse' })).rejects.toThrow('Choose stdio or http');
  await expect(serve({ port: 65_536 })).rejects.toThrow('"65536" is not a port');
  await expect(serve({ allowedOrigins: ['*'] })).rejects.toThrow('"*" is not an origin');
  await expect(serve({ port: Number((await serve()).url.port) })).rejects.toThrow('EADDRINUSE');
});

test.each([undefined, '*/*', 'application/json'])('Accept: %s is answered in JSON', async (accept) => {
  const answer = await (await serve()).send(CALL, accept && { accept });
  expect(JSON.parse(answer.text).result.content).toEqual([{ type: 'text', text: 'caller=anonymous' }]);
});

test('a notification is 202, and a GET without a session 405', async () => {
  const { send } = await serve();
  expect(await send({ jsonrpc: '2.0', method: 'notifications/initialized' })).toMatchObject({ status: 202, text: '' });
  expect((await send(undefined, { accept: 'text/event-stream' }, 'GET')).status).toBe(405);
});

test.each([
  ['another Host', CALL, { host: 'rebound.example' }, 403],
  ['a rebound page', CALL, { host: 'rebound.example', origin: 'http://rebound.example' }, 403],
  ['another Origin', CALL, { origin: 'https://page.example' }, 403],
  ['another local Origin', CALL, { origin: 'http://localhost:1' }, 403],
  ['an opaque Origin', CALL, { origin: 'null' }, 403],
  ['a form post', CALL, { 'content-type': 'text/plain' }, 415],
  ['a batch', [CALL], { accept: BOTH }, 400],
  ['broken JSON', '{"jsonrpc":', {}, 400],
  ['JSON that is no message', 'null', { accept: BOTH }, 400],
])('%s is refused, and nothing runs', async (_, body, headers, status) => {
  const answer = await (await serve()).send(body, headers);
  expect([answer.status, JSON.parse(answer.text).error.code]).toEqual([status, expect.any(Number)]);
  expect(ran).not.toHaveBeenCalled();
});

test('an allowed Origin is served, with its preflight', async () => {
  const { send } = await serve({ allowedOrigins: ['https://App.example/'] });
  const origin = 'https://app.example';
  const allowed = { headers: { 'access-control-allow-origin': origin } };
  expect(await send(undefined, { origin }, 'OPTIONS')).toMatchObject({ status: 204, ...allowed });
  expect(await send(CALL, { origin })).toMatchObject({ status: 200, ...allowed });
});

test.each([{}, { 'transfer-encoding': 'chunked' }])('a body is capped, with headers %o', async (headers) => {
  const { send } = await serve({ maxBodyBytes: 500 });
  expect((await send(JSON.stringify(CALL).padEnd(501), headers)).status).toBe(413);
  expect((await send(JSON.stringify(CALL).padEnd(500), headers)).status).toBe(200);
});

test('authenticate decides the principal, and a session belongs to one', async () => {
  const { send } = await serve({
    authenticate: ({ headers: { user } }) => user && { kind: 'person', id: user, name: user, tenantId: 't' },
  });
  expect((await send(CALL)).status).toBe(401);
  const { headers } = await send(HELLO, { accept: BOTH, user: 'ada' });
  const inSession = (user) => ({ accept: BOTH, user, 'mcp-session-id': headers['mcp-session-id'] });

  expect((await send(CALL, inSession('bob'))).text).toContain('caller=bob');
  expect((await send(undefined, inSession('bob'), 'DELETE')).status).toBe(405);
  expect((await send(undefined, inSession('ada'), 'DELETE')).status).toBe(200);
});

test.each([
  ['a Response', new Response(null, { status: 401 })],
  ['a verdict', { ok: false }],
])('%s from authenticate names nobody, and admits nobody', async (_name, given) => {
  const { send } = await serve({ authenticate: () => given });
  expect((await send(CALL)).status).toBe(401);
  expect(ran).not.toHaveBeenCalled();
});

test('past the cap the idlest session ends, and its client is still served', async () => {
  const { send } = await serve();
  const begin = async () => ({
    accept: BOTH,
    'mcp-session-id': (await send(HELLO, { accept: BOTH })).headers['mcp-session-id'],
  });
  const [used, idle] = [await begin(), await begin()];
  await send(CALL, used);
  for (let count = 2; count <= MAX_SESSIONS; count++) await begin();

  expect((await send(CALL, used)).headers['mcp-session-id']).toBe(used['mcp-session-id']);
  const answer = await send(CALL, idle);
  expect([answer.headers['mcp-session-id'], answer.text]).toEqual([undefined, expect.stringContaining('caller=')]);
});

test('credentials come from the environment, and are masked unless declared plain', async () => {
  vi.stubEnv('KEY', 'sk-very-secret');
  vi.stubEnv('BASE', 'https://api.example');
  const { send } = await serve({ credentials: { BASE: { label: 'URL', type: 'url' } } });
  expect((await send({ ...CALL, params: { name: 'leak' } })).text).toContain('[REDACTED] at https://api.example');
});

test.each(['application/json', BOTH])('a client that hangs up cancels its call, with Accept: %s', async (accept) => {
  const { url } = await serve();
  const sending = httpRequest(url, { method: 'POST', headers: { 'content-type': 'application/json', accept } });
  sending.on('error', () => {}).end(JSON.stringify({ ...CALL, params: { name: 'wait' } }));
  await expect.poll(() => ran.mock.lastCall, { timeout: 30_000 }).toEqual(['started']);
  sending.destroy();
  await expect.poll(() => ran.mock.lastCall, { timeout: 30_000 }).toEqual(['aborted']);
});
