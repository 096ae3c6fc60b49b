import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { afterAll, expect, test } from 'vitest';
import { waitingId } from './call-approvals.ts';
import { bodyOf } from './http.ts';
import { addPerson } from './people.ts';
import { startStack } from './stack.ts';
import { front, OPEN_LOOPBACK, startUpstream } from './upstreams.ts';

const stack = await startStack({ env: OPEN_LOOPBACK });
afterAll(() => stack.close());
const tenantId = await stack.createTenant();
const admin = await addPerson(stack, tenantId, 'admin');

const patiently = { timeout: 30_000, interval: 100 };
const at = (id, verb = '') => `/tenants/${tenantId}/call-approvals/${id}${verb}`;
const decide = async (id, verb) => bodyOf(await admin.api('POST', at(id, verb), verb === '/deny' ? {} : undefined));
const statusOf = async (id) => bodyOf(await admin.api('GET', at(id))).status;
const textOf = (result) => result.content[0].text;

/** A remote server whose `pay` needs approval. While `fails` says so of a request, that is answered with 500. */
async function setUp() {
  const serve = toNodeHandler(
    createMcpHandler(() => {
      const server = new McpServer({ name: 'bank', version: '1' });
      for (const name of ['pay', 'look'])
        server.registerTool(name, {}, () => ({ content: [{ type: 'text', text: name }] }));
      return server;
    }),
  );
  const settings = { fails: async (_message) => false };
  const upstream = await startUpstream(async (request, response, message) => {
    // So that a later call must connect anew.
    response.setHeader('connection', 'close');
    return (await settings.fails(message)) ? response.writeHead(500).end() : serve(request, response, message);
  });
  const remote = await front(stack, upstream, tenantId);
  bodyOf(await remote.api('PUT', '/policy', { callApprovals: [{ tools: ['pay'] }], maxRepeatedFailures: 0 }));
  const stop = new AsyncDisposableStack();
  stop.use(upstream);
  const pay = () => remote.call('pay');
  const tryToPay = async () => (await remote.rpc('tools/call', { name: 'pay' })).text;
  return { upstream, remote, settings, pay, tryToPay, [Symbol.asyncDispose]: () => stop.disposeAsync() };
}

test('an upstream that was never sent the call leaves its approval, and one that was has used it', async () => {
  await using given = await setUp();
  const id = waitingId(await given.pay());
  await decide(id, '/approve');
  given.settings.fails = async () => true;
  expect(await given.tryToPay()).toContain('Nothing ran');
  expect(await statusOf(id)).toBe('approved');
  given.settings.fails = async (message) => message?.method === 'tools/call';
  expect(textOf(await given.pay())).toContain('may have had its effect');
  expect(await statusOf(id)).toBe('used');
  expect(given.upstream.sent('tools/call')).toHaveLength(1);
});

test('so does one that has stopped listening since its session began', async () => {
  await using given = await setUp();
  await given.remote.call('look');
  const id = waitingId(await given.pay());
  await decide(id, '/approve');
  await given[Symbol.asyncDispose]();
  expect(await given.tryToPay()).toMatch(/ECONNREFUSED.*Nothing ran/);
  expect(await statusOf(id)).toBe('approved');
});

test('a denial outweighs an approval that is given back later', async () => {
  await using given = await setUp();
  await decide(waitingId(await given.pay()), '/approve');
  let denying;
  given.settings.fails = async () => {
    await (denying ??= given.pay().then((result) => decide(waitingId(result), '/deny')));
    return true;
  };
  await given.tryToPay();
  given.settings.fails = async () => false;
  expect(textOf(await given.pay())).toMatch(/^call_denied/);
});

test('an approval does not follow the server to another URL', async () => {
  await using given = await setUp();
  await using other = await setUp();
  await decide(waitingId(await given.pay()), '/approve');
  bodyOf(await given.remote.api('PATCH', '/remote', { url: other.upstream.url }));
  waitingId(await given.pay());
  expect(other.upstream.sent('tools/call')).toEqual([]);
});

test("a call that waits does not take an open breaker's trial", async () => {
  await using given = await setUp();
  const { remote } = given;
  given.settings.fails = async (message) => message?.method === 'tools/call';
  for (const name of ['one', 'two']) {
    const { token } = bodyOf(await remote.api('POST', '/tokens', { name, kind: 'agent' }));
    for (let count = 0; count < 5; count++) await remote.call('look', {}, { token });
  }
  given.settings.fails = async () => false;
  async function lookAfterRetry() {
    waitingId(await given.pay());
    return (await remote.rpc('tools/call', { name: 'look' })).status;
  }
  expect(await lookAfterRetry()).toBe(503);
  await expect.poll(lookAfterRetry, patiently).toBe(200);
});
