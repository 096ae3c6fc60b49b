import { afterAll, expect, test } from 'vitest';
import { startSandbox } from '../fixtures/harness.ts';
import { BILLING_TOOL, grouped, publishedBundle } from '../fixtures/published-bundle.ts';
import { parseResult } from '../protocol/results.ts';

const harness = startSandbox({ snapshots: true });
const { sandbox } = harness;
afterAll(() => harness[Symbol.asyncDispose]());

async function ask(target, method, name, args) {
  const principal = { kind: 'token', id: 'agent', name: 'agent', tenantId: 'acme' };
  const call = { callId: 'call', principal, method, params: { name, arguments: args } };
  return parseResult(await sandbox.run(target, call, 30_000));
}

test('prompts are listed, and checked before they run', async () => {
  const parameters = [
    { name: 'file', required: true },
    { name: 'tone', required: false },
  ];
  const { script } = publishedBundle({ tools: [], prompts: [{ name: 'review.code', arguments: parameters }] }, () => ({
    prompt_get: async (name, { file }) =>
      file && { messages: [{ role: 'user', content: { type: 'text', text: `${name} ${file}` } }] },
  }));
  const { prompts } = await sandbox.inspect('acme', script);
  expect(prompts).toEqual([{ id: 'review.code', listing: { name: 'review_code', arguments: parameters } }]);

  const target = await harness.deploy(script);
  const get = (name, args) => ask(target, 'prompts/get', name, args);
  expect((await get('review_code', { file: 'a.ts' })).messages[0].content.text).toBe('review.code a.ts');
  expect((await get('review_code', {})).error).toEqual({ code: -32602, message: expect.stringContaining('"file"') });
  expect((await get('other', {})).error.code).toBe(-32602);
  expect((await get('review_code', { file: '' })).error.code).toBe(-32603);
});

test("the manifest holds each tool's states, the action's own binding first, and the credentials", async () => {
  const config = { initial: 'open', states: { open: { on: { VOID: 'void' } }, void: { type: 'final' } } };
  const bindings = [
    { tool: 'billing_void', states: ['open'], event: 'VOID' },
    { tool: 'billing', states: ['open', 'void'] },
  ];
  const credentials = {
    KEY: { label: 'Key' },
    URL: { type: 'url', required: false },
    PIN: { type: 'number', sensitive: true },
  };
  const tools = [BILLING_TOOL, grouped('ping', ['default'])];
  const manifest = await sandbox.inspect(
    'acme',
    publishedBundle({ tools, fsm: { config, bindings }, credentials }).script,
  );
  expect(manifest.fsm).toEqual({ initial: 'open', transitions: { open: { VOID: 'void' }, void: {} } });
  expect(manifest.tools.map(({ states }) => states)).toEqual([['open', 'void'], ['open'], ['open', 'void'], undefined]);
  expect(manifest.credentials).toMatchObject({
    KEY: { label: 'Key', required: true, sensitive: true },
    URL: { required: false, sensitive: false },
    PIN: { sensitive: true },
  });
});

test('a bundle that never registers is refused with what it printed', async () => {
  await using impatient = startSandbox({ limits: { bootMs: 3000 } });
  const script = `globalThis.__vinkius_edge_interceptor; console.log('Waiting for the database');`;
  await expect(impatient.sandbox.inspect('acme', script)).rejects.toThrow(/did not start.*Waiting for the database/s);
});

test('a bundle that holds on to its host globals wakes from a snapshot, with the secrets of its own server', async () => {
  const { script } = publishedBundle({ tools: [grouped('key', ['default'])] }, () => {
    const { __vinkius_secrets: secrets, __nodeCrypto: nodeCrypto, crypto } = globalThis;
    const read = () => [secrets.KEY, nodeCrypto.randomBytes(16).toString('hex'), crypto.randomUUID()];
    return { dispatch: async () => JSON.stringify({ content: read() }) };
  });
  const target = await harness.deploy(script);
  const before = sandbox.stats().wakes.snapshot;
  const wake = async (KEY) =>
    (await ask({ ...target, serverId: KEY, secrets: { KEY } }, 'tools/call', 'key', {})).content;
  const [first, second] = [await wake('one'), await wake('two')];
  expect([first[0], second[0]]).toEqual(['one', 'two']);
  expect(new Set([...first, ...second]).size).toBe(6);
  expect(sandbox.stats().wakes.snapshot).toBe(before + 2);
});
