// What a client can make a node hold or do by staying connected.
import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, expect, test } from 'vitest';
import { bodyOf, send } from './http.ts';
import { startStack } from './stack.ts';
import { modernRequest, openStream } from './streams.ts';

const stack = await startStack();
afterAll(() => stack.close());
const patiently = { timeout: 20_000 };
const source = `
  import { defineResource, initMCPFusion, startServer } from '@mcpfusion/core';
  const f = initMCPFusion();
  const registry = f.registry();
  let finish;
  registry.registerAll(
    f.query('big').handle(() => 'x'.repeat(7e6)),
    f.query('wait').handle((_, { mcp }) => new Promise((resolve) => ((finish = resolve), mcp.progress(0, 1)))),
    f.query('finish').handle(() => (finish('finished'), 'ok')),
    f.query('touch').handle((_, { mcp }) => {
      for (let count = 0; count < 500; count++) mcp.resourceUpdated('notes://often');
      mcp.resourceUpdated('notes://last');
    }),
  );
  startServer({ name: 'open', registry, resources: [defineResource('note', { uri: 'notes://{id}', handler: () => '' })] });`;
const server = await stack.deploy({ source });
const mint = async (settings) =>
  bodyOf(await stack.api('POST', `/servers/${server.id}/tokens`, { name: 't', kind: 'agent', ...settings }));
const listen = (token, params) =>
  openStream(server.url, ...modernRequest(token, 'subscriptions/listen', { notifications: {}, ...params }));

test("a principal's large open requests are capped, until one ends, and another's still pass", async () => {
  const { token } = await mint();
  const large = { padding: Array(1e6).fill(0) };
  const first = await listen(token, large);
  using second = await listen(token, large);
  using third = await listen(token, large);
  using small = await listen(token);
  using neighbour = await listen(server.token, large);
  expect([first, second, third, small, neighbour].map(({ status }) => status)).toEqual([200, 200, 429, 200, 200]);
  first[Symbol.dispose]();
  await expect.poll(async () => (await server.rpc('ping', large, { token })).status, patiently).toBe(200);
});

test('of too many unread replies the oldest is closed, and the newest can still be read', async () => {
  const { token } = await mint();
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'big' } });
  const unread = [];
  while (unread.length < 22) {
    const [response] = await once(request(server.url, { method: 'POST', headers, agent: false }).end(body), 'response');
    unread.push(response.on('error', () => {}));
  }
  await expect(unread[0].toArray()).rejects.toThrow('aborted');
  expect(Buffer.concat(await unread.at(-1).toArray()).length).toBeGreaterThan(7e6);
  for (const response of unread) response.destroy();
});

test('a flood of large answers is refused before it reaches the other nodes', async () => {
  const { token } = await mint();
  const headers = { 'mcp-session-id': `${crypto.randomUUID()}.0` };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 'made-up', result: { text: 'x'.repeat(3e6) } });
  const answer = async () => (await send('POST', server.url, { token, headers, body })).status;
  expect(await answer()).toBe(202);
  await expect.poll(() => Promise.all([1, 2, 3, 4].map(answer)), patiently).toContain(429);
  await expect.poll(answer, patiently).toBe(202);
});

test('updates of one resource that come together are told together', async () => {
  using stream = await listen(server.token, {
    notifications: { resourceSubscriptions: ['notes://often', 'notes://last'] },
  });
  await server.call('touch');
  await expect.poll(() => stream.messages.at(-1)?.params.uri, patiently).toBe('notes://last');
  expect(stream.messages[1].params.uri).toBe('notes://often');
  expect(stream.messages.length).toBeLessThan(100);
});

test('a running call outlasts its token when the server changes, and a stream that waits does not', async () => {
  const { token } = await mint({ expiresAt: new Date(Date.now() + 3000).toISOString() });
  using listening = await listen(token);
  using running = await openStream(
    server.url,
    ...modernRequest(token, 'tools/call', { name: 'wait', _meta: { progressToken: 1 } }),
  );
  await expect.poll(async () => (await server.rpc('ping', {}, { token })).status, patiently).toBe(401);
  bodyOf(await stack.api('PATCH', `/servers/${server.id}`, { name: 'renamed' }));
  await listening.ended;
  await server.call('finish');
  await running.ended;
  expect(running.messages.at(-1).result.content[0].text).toBe('finished');
});

test("too many slow uploads are cut off, and their places come back when the others' connections close", async () => {
  const { token } = await mint();
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const uploads = Array.from({ length: 33 }, () => request(server.url, { method: 'POST', headers, agent: false }));
  for (const upload of uploads) upload.on('error', () => {}).write('{');
  await Promise.race(uploads.map((upload) => once(upload, 'error')));
  const ping = async () => (await server.rpc('ping', { padding: 'x'.repeat(5000) }, { token })).status;
  expect(await ping()).toBe(429);
  for (const upload of uploads) upload.destroy();
  await expect.poll(ping, patiently).toBe(200);
});

test('whoever sends too large a body gets to read why', async () => {
  const body = 'x'.repeat(20e6);
  for (let round = 0; round < 5; round++)
    expect((await send('POST', server.url, { token: server.token, body })).status).toBe(413);
});
