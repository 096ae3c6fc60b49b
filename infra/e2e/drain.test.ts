import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { McpServer } from '@modelcontextprotocol/server';
import { afterAll, afterEach, expect, onTestFinished, test } from 'vitest';
import { withTools } from './bundles.ts';
import { send } from './http.ts';
import { startBackend } from './loopback.ts';
import { startStack, TEST_STORES } from './stack.ts';
import { modernRequest, openStream } from './streams.ts';
import { front, OPEN_LOOPBACK, startModernUpstream } from './upstreams.ts';

const patiently = { timeout: 20_000, interval: 20 };
const held = [];
const hold = () => new Promise((release) => held.push(() => release({})));
const releaseAll = () => held.splice(0).forEach((release) => release());

const backend = await startBackend(hold);
const upstream = await startModernUpstream(() => {
  const remote = new McpServer({ name: 'remote', version: '1' });
  remote.registerTool('slow', {}, () => hold().then(() => ({ content: [{ type: 'text', text: 'done' }] })));
  return remote;
});
const stack = await startStack({ env: OPEN_LOOPBACK });
const server = await stack.deploy(
  withTools(
    `f.query('quick').handle(() => 'done')`,
    `f.mutation('slow').handle(async () => (await fetch('${backend.url}'), console.log('last words'), 'done'))`,
  ),
);
const remote = await front(stack, upstream, server.tenantId);
afterEach(releaseAll);
afterAll(() => Promise.all([stack, backend, upstream].map((each) => each[Symbol.asyncDispose]())));

const NO_PATIENCE = { FUSEGATE_DRAIN_TIMEOUT_MS: '0' };
const LONG_DELAY = { FUSEGATE_DRAIN_DELAY_MS: '600000' };
let settings;

/** Starts are slow, so a test leaves a node with the settings that the next one needs. */
async function restartWith(env) {
  await stack.restart('SIGKILL', (settings = env));
}

const callSlow = (target) => target.rpc('tools/call', { name: 'slow' });
const untilHeld = (count) => expect.poll(() => held.length, patiently).toBe(count);
const untilDraining = () => expect.poll(() => stack.node.output(), patiently).toContain('draining');
const open = async () => {
  const socket = connect(Number(stack.env.FUSEGATE_PORT), '127.0.0.1');
  await once(socket, 'connect');
  return socket;
};
const untilPortCloses = () =>
  expect.poll(() => open().then((socket) => void socket.destroy(), String), patiently).toContain('ECONNREFUSED');

async function outcomesOf(answers) {
  const calls = (await stack.events(server.tenantId)).filter(({ type }) => type === 'tool.call');
  return answers.map(({ headers }) => calls.find(({ callId }) => callId === headers.get('fusegate-call-id'))?.outcome);
}

test('running calls finish, streams end, and what was in memory is flushed', async () => {
  const listening = modernRequest(server.token, 'subscriptions/listen', { notifications: { toolsListChanged: true } });
  using stream = await openStream(server.url, ...listening);
  const calls = [callSlow(server), callSlow(remote)];
  const neverUsed = (await open()).resume();
  await untilHeld(2);

  const exited = stack.node.stop();
  await stream.ended;
  expect(stream.messages.at(-1).result.resultType).toBe('complete');
  await untilPortCloses();
  await expect.poll(() => neverUsed.destroyed, patiently).toBe(true);
  releaseAll();
  const answers = await Promise.all(calls);
  expect(answers.map(({ body }) => body.result.content[0].text)).toEqual(['done', 'done']);
  expect(await exited).toBe(0);

  // This node seals nothing, and a checkpoint covers only what is sealed.
  await restartWith(TEST_STORES && { FUSEGATE_ROLES: 'gateway,control-plane' });
  const { size } = (await stack.api('GET', `/tenants/${server.tenantId}/audit/checkpoint`)).body;
  expect(await stack.events(server.tenantId)).toHaveLength(size);
  expect(await outcomesOf(answers)).toEqual(['ok', 'ok']);
  expect((await stack.api('GET', `/servers/${server.id}/logs`)).text).toContain('last words');
});

test('a call whose client has left is still seen to its end, and folded refusals are recorded', async () => {
  const other = await stack.deploy(
    withTools(`f.mutation('slow').handle(async () => (await fetch('${backend.url}'), 1))`),
  );
  const socket = await open();
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'slow' } });
  const headers = `authorization: Bearer ${other.token}\r\ncontent-type: application/json\r\ncontent-length: ${body.length}`;
  socket.write(`POST /mcp/${other.id} HTTP/1.1\r\nhost: 127.0.0.1\r\n${headers}\r\n\r\n${body}`);
  await untilHeld(1);
  socket.destroy();
  await Promise.all(Array.from({ length: 300 }, () => other.rpc('tools/call', { name: 'missing' })));

  const exited = stack.node.stop();
  await untilPortCloses();
  // That it stays is the point, and there is no event for that.
  expect(await Promise.race([exited, sleep(500, 'running')])).toBe('running');
  releaseAll();
  expect(await exited).toBe(0);

  await restartWith(NO_PATIENCE);
  const events = await stack.events(other.tenantId);
  expect(events.filter(({ type, outcome }) => type === 'tool.call' && outcome === 'ok')).toHaveLength(1);
  const refusals = events.filter(({ type, refused }) => refused || type === 'tool.refusals');
  expect(refusals.reduce((sum, { count = 1 }) => sum + count, 0)).toBe(300);
});

test.for([
  ['at the timeout', 'SIGTERM', NO_PATIENCE],
  ['by Ctrl-C', 'SIGINT', LONG_DELAY],
])('a call that is cut off %s is answered and audited as outcome unknown', async ([, signal, env]) => {
  if (settings !== env) await restartWith(env);
  const calls = [callSlow(server), callSlow(remote)];
  await untilHeld(2);
  expect(await stack.node.stop(signal)).toBe(0);

  const answers = await Promise.all(calls);
  for (const { body, headers } of answers) {
    expect(body.result.content[0].text).toMatch(/^outcome_unknown: The gateway shut down/);
    expect(headers.has('retry-after')).toBe(false);
  }
  await restartWith(LONG_DELAY);
  expect(await outcomesOf(answers)).toEqual(['outcome_unknown', 'outcome_unknown']);
});

test('through the delay it is not ready but serves, and only a second signal cuts that short', async () => {
  if (settings !== LONG_DELAY) await restartWith(LONG_DELAY);
  const pooled = await open();
  const exited = stack.node.stop();
  await untilDraining();
  // As a launcher does with a signal that it also got.
  void stack.node.stop();

  expect((await send('GET', `${stack.url}/readyz`)).status).toBe(503);
  pooled.write('GET /healthz HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n');
  expect(await text(pooled)).toMatch(/^HTTP\/1.1 200 .*connection: close/is);
  expect((await server.call('quick')).content[0].text).toBe('done');

  const call = callSlow(server);
  await untilHeld(1);
  const again = setInterval(() => void stack.node.stop(), 1200);
  onTestFinished(() => clearInterval(again));
  expect((await call).body.result.content[0].text).toMatch(/^outcome_unknown/);
  await exited;
});
