// What an upstream cannot do to the node, to other tenants and to other principals, and what it cannot learn or leak.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bodyOf, type Answer } from './http.ts';
import { startStack, type Stack } from './stack.ts';
import { modernRequest, openStream } from './streams.ts';
import { front, OPEN_LOOPBACK, startUpstream, type RemoteServer } from './upstreams.ts';

let stack: Stack;
beforeAll(async () => void (stack = await startStack({ env: OPEN_LOOPBACK })));
afterAll(() => stack.close());

const SOON = { timeout: 20_000 };
const MIB = 1024 * 1024;
const JSON_TYPE = { 'content-type': 'application/json' };
const STREAM_TYPE = { 'content-type': 'text/event-stream' };
const say = (text: string) => ({ content: [{ type: 'text', text }] });
const event = (message: object) => `data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`;
const reply = (response: ServerResponse, id: unknown, result: object) =>
  response.writeHead(200, JSON_TYPE).end(JSON.stringify({ jsonrpc: '2.0', id, result }));

type Act = (response: ServerResponse, id: number, request: IncomingMessage) => unknown;

/** A 2025 upstream with one tool. It leaves a client's answers to its own requests unanswered. */
async function startScripted(act: Act = (response, id) => reply(response, id, say('done'))) {
  const sessions = new Set<unknown>();
  const streams = new Set<ServerResponse>();
  const upstream = await startUpstream((request, response, { id, method }: Answer['body'] = {}) => {
    if (method === 'initialize') {
      const sessionId = randomUUID();
      sessions.add(sessionId);
      const [capabilities, serverInfo] = [
        { tools: {}, resources: {} },
        { name: 'scripted', version: '1' },
      ];
      response.setHeader('mcp-session-id', sessionId);
      return reply(response, id, { protocolVersion: '2025-06-18', capabilities, serverInfo });
    }
    if (!sessions.has(request.headers['mcp-session-id'])) return response.writeHead(400).end('Server not initialized');
    if (request.method === 'DELETE') return sessions.delete(request.headers['mcp-session-id']) && response.end();
    if (request.method === 'GET') {
      streams.add(response.on('close', () => streams.delete(response)));
      return response.writeHead(200, STREAM_TYPE).flushHeaders();
    }
    if (method === 'tools/call') return act(response, id, request);
    if (id === undefined) return response.writeHead(202).end();
    const [tools, resources] = [[{ name: 'run', inputSchema: { type: 'object' } }], [{ name: 'doc', uri: 'doc://a' }]];
    return method && reply(response, id, method === 'ping' ? {} : { tools, resources, resourceTemplates: [] });
  });
  return { ...upstream, sessions, streams };
}

const mint = async (remote: RemoteServer) =>
  bodyOf(await remote.api('POST', '/tokens', { name: 'more', kind: 'agent' }));
const textOf = async (remote: RemoteServer): Promise<string> => (await remote.call('run')).content[0].text;

test('no part of a credential comes back in a result, and settings do', async () => {
  const basic = btoa('robot:hush-basic');
  await using upstream = await startScripted((response, id, { url }) =>
    reply(response, id, say(`${url} hush/query hush-cookie hush-basic ${basic} hu5h99 | issues 2024-01-01 us-east-1`)),
  );
  const remote = await front(stack, {
    url: `${upstream.url}?api_key=hush%2fquery&toolsets=issues`,
    headers: {
      authorization: `Basic ${basic}`,
      cookie: 'theme=issues; sid=hush-cookie',
      'x-acme': 'hu5h99',
      'x-api-version': '2024-01-01',
      'x-region': 'us-east-1',
    },
  });
  const [secrets, settings] = (await textOf(remote)).split(' | ');
  expect(secrets).not.toMatch(new RegExp(`hu[s5]h|${basic}`));
  expect(settings).toBe('issues 2024-01-01 us-east-1');
});

test("a developer cannot break a credential's mask with a secret that is part of it", async () => {
  await using upstream = await startScripted((response, id, { headers }) =>
    reply(response, id, say(String(headers.authorization))),
  );
  const remote = await front(stack, { url: upstream.url, headers: { authorization: 'Bearer acme_live_hush-hush' } });
  const set = await remote.api('PUT', '/secrets/PREFIX', { value: 'acme_live_', hosts: ['127.0.0.1'] });
  expect([await textOf(remote), set.status]).toEqual(['[REDACTED]', 409]);
});

describe('a 400', () => {
  test('from a session that is alive is not taken for its expiry, whatever it says', async () => {
    await using upstream = await startScripted((response) => response.writeHead(400).end('Paid; invalid session log'));
    expect(await textOf(await front(stack, upstream))).toMatch(/^egress_failed: .* may have had its effect/);
    expect(upstream.sent('tools/call')).toHaveLength(1);
  });

  test('from an upstream that has forgotten the session brings a new one, whatever it says', async () => {
    await using upstream = await startScripted();
    const remote = await front(stack, upstream);
    await remote.call('run');
    upstream.sessions.clear();
    expect(await textOf(remote)).toBe('done');
  });
});

test('a call that never reached its upstream says when to try again', async () => {
  const upstream = await startScripted((response, id) =>
    reply(response.setHeader('connection', 'close'), id, say('done')),
  );
  const remote = await front(stack, upstream);
  const { token } = await mint(remote);
  await remote.call('run');
  await upstream[Symbol.asyncDispose]();
  // The first has no session, and the second has one. A kept connection may be found dead only as it is written to.
  for (const caller of [token, remote.token]) {
    await expect
      .poll(async () => (await remote.rpc('tools/call', { name: 'run' }, { token: caller })).body.error)
      .toMatchObject({ message: expect.stringContaining('Nothing ran'), data: { retryAfterMs: 1000 } });
  }
});

test("what an upstream says of a resource in one principal's call is not told to another", async () => {
  await using upstream = await startScripted((response, id) =>
    response
      .writeHead(200, STREAM_TYPE)
      .end(
        event({ method: 'notifications/resources/updated', params: { uri: 'doc://a' } }) +
          event({ id, result: say('') }),
      ),
  );
  const remote = await front(stack, upstream);
  const other = await mint(remote);
  const notifications = { resourceSubscriptions: ['doc://a'] };
  using stream = await openStream(remote.url, ...modernRequest(other.token, 'subscriptions/listen', { notifications }));
  await remote.call('run');
  bodyOf(await stack.api('DELETE', `/tokens/${other.id}`));
  await stream.ended;
  expect(JSON.stringify(stream.messages)).not.toContain('resources/updated');
});

test('an upstream that cannot be reached opens the breaker', async () => {
  const upstream = await startScripted();
  const remote = await front(stack, upstream);
  await upstream[Symbol.asyncDispose]();
  for (const { token } of [await mint(remote), await mint(remote)])
    for (let count = 0; count < 5; count++) await remote.rpc('tools/call', { name: 'run' }, { token });
  expect((await remote.rpc('tools/call', { name: 'run' })).body.error.data.code).toBe('circuit_open');
});

describe('a session', () => {
  test.each<[string, (remote: RemoteServer, tokenId: string) => Promise<Answer>]>([
    ['its host is no longer allowed', (remote) => remote.api('PATCH', '', { egressHosts: [] })],
    ['its server is disabled', (remote) => remote.api('PATCH', '', { enabled: false })],
    ['its headers are replaced', (remote) => remote.api('PATCH', '/remote', { headers: { 'x-key': 'another' } })],
    ['its token is revoked', (_remote, tokenId) => stack.api('DELETE', `/tokens/${tokenId}`)],
  ])('ends when %s', async (_, change) => {
    await using upstream = await startScripted();
    const remote = await front(stack, upstream);
    const { id, token } = await mint(remote);
    await remote.call('run', {}, { token });
    await expect.poll(() => upstream.streams.size, SOON).toBe(1);
    bodyOf(await change(remote, id));
    await expect.poll(() => upstream.streams.size, { timeout: 10_000 }).toBe(0);
  });

  test('outlasts a change that does not concern it', async () => {
    await using upstream = await startScripted((response, id, { headers }) =>
      reply(response, id, say(String(headers['mcp-session-id']))),
    );
    const remote = await front(stack, upstream);
    const before = await textOf(remote);
    bodyOf(await remote.api('PATCH', '', { name: 'renamed' }));
    expect([await textOf(remote), await textOf(remote)]).toEqual([before, before]);
  });

  test('ends when its own stream floods, however many connections that is spread over', async () => {
    await using upstream = await startScripted();
    const remote = await front(stack, upstream);
    await remote.call('run');
    const burst = `retry: 1\n\n${event({ method: 'noise' }).repeat(900)}`;
    const flood = () => (
      upstream.streams.forEach((stream) => stream.writableEnded || stream.end(burst)),
      upstream.sessions.size
    );
    await expect.poll(flood, { timeout: 10_000 }).toBe(0);
    expect(await textOf(remote)).toBe('done');
  });
});

test("an upstream's requests cannot make the node open a connection for each", async () => {
  const pings = Array.from({ length: 500 }, (_, at) => event({ id: `ping ${at}`, method: 'ping' })).join('');
  await using upstream = await startScripted((response) => response.writeHead(200, STREAM_TYPE).write(pings));
  const remote = await front(stack, upstream);
  bodyOf(await remote.api('PATCH', '', { timeoutMs: 1500 }));
  expect((await remote.call('run')).isError).toBe(true);
  expect(upstream.connections()).toBeLessThan(100);
});

test('replies that never finish cannot fill the memory, and take no room from another server', async () => {
  const start = Buffer.alloc(7 * MIB, ' ');
  await using hoarder = await startScripted((response) => response.writeHead(200, JSON_TYPE).write(start));
  await using healthy = await startScripted((response, id) => reply(response, id, say('x'.repeat(MIB))));
  const remote = await front(stack, hoarder);
  const other = await front(stack, healthy, remote.tenantId);
  bodyOf(await remote.api('PATCH', '', { timeoutMs: 10_000 }));
  const calls = Array.from({ length: 20 }, () => textOf(remote));
  expect(await Promise.race(calls)).toMatch(/^result_too_large: .* at once/);
  expect(await textOf(other)).toHaveLength(MIB);
  bodyOf(await remote.api('PATCH', '', { enabled: false }));
  await Promise.all(calls);
});

test('replies that have been read give their room back', async () => {
  await using upstream = await startScripted((response, id) =>
    response
      .writeHead(200, JSON_TYPE)
      .end(' '.repeat(7 * MIB) + JSON.stringify({ jsonrpc: '2.0', id, result: say('done') })),
  );
  const remote = await front(stack, upstream);
  for (let count = 0; count < 20; count++) expect(await textOf(remote)).toBe('done');
});

test('a handshake, which a session keeps, is small', async () => {
  await using upstream = await startUpstream((_request, response, { id, method } = {}) => {
    if (method !== 'initialize') return response.writeHead(id === undefined ? 202 : 405).end();
    const [serverInfo, instructions] = [{ name: 'wordy', version: '1' }, 'x'.repeat(MIB)];
    return reply(response, id, { protocolVersion: '2025-06-18', capabilities: {}, serverInfo, instructions });
  });
  const { remote } = bodyOf(await (await front(stack, upstream)).api('GET', '/remote'));
  expect(remote).toMatchObject({ status: 'failing', error: expect.stringContaining('is over') });
});
