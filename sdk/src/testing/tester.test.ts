import { createPresenter, defineModel, initMCPFusion, requireCredential, ui } from '@mcpfusion/core';
import { createMCPFusionTester } from '@mcpfusion/testing';
import { expect, onTestFinished, test, vi } from 'vitest';

const f = initMCPFusion<{ tenantId: string }>();
const contextFactory = () => ({ tenantId: 't_1' });

function registryOf(...tools) {
  const registry = f.registry();
  registry.registerAll(...tools);
  return registry;
}

test('an answer comes apart into stripped data, rules and UI blocks', async () => {
  const view = createPresenter('Invoice')
    .schema(defineModel('Invoice', (m) => m.casts({ id: m.string() })))
    .rules(['Amounts are cents.', 'Two\nlines'])
    .ui((invoice) => [ui.markdown(`**${invoice.id}**`, { title: 'A "quoted" <title>', priority: 2 })]);
  const get = f
    .query('billing.get')
    .withString('id')
    .returns(view)
    .handle(({ id }) => ({ id, secret: 'x' }));

  const result = await createMCPFusionTester(registryOf(get), { contextFactory }).callAction('billing', 'get', {
    id: 'A',
  });

  expect(result.data).toEqual({ id: 'A' });
  expect(result.isError).toBe(false);
  expect(result.systemRules).toEqual(['Amounts are cents.', 'Two\nlines']);
  expect(result.uiBlocks).toEqual([
    { type: 'markdown', content: '**A**', meta: { title: 'A "quoted" <title>', priority: 2 } },
  ]);
});

test('bad input and unknown tools are errors, as in production', async () => {
  const tester = createMCPFusionTester(
    registryOf(
      f
        .query('echo')
        .withString('text')
        .handle(({ text }) => text),
    ),
  );
  expect((await tester.callAction('echo', 'default', { text: 'plain' })).data).toBe('plain');
  expect(await tester.callAction('echo', 'default', { text: 1 })).toMatchObject({
    isError: true,
    data: expect.stringContaining('<validation_error'),
    systemRules: [],
    uiBlocks: [],
  });
  expect((await tester.callTool('missing')).data).toContain('UNKNOWN_TOOL');
});

test('overrides apply to one call only', async () => {
  const who = f.query('who').handle((_, ctx) => [ctx.tenantId, ctx.principal.kind]);
  const tester = createMCPFusionTester(registryOf(who), { contextFactory });
  const results = await Promise.all([
    tester.callTool('who', {}, { tenantId: 't_2', principal: { kind: 'person' } }),
    tester.callTool('who'),
  ]);
  expect(results.map(({ data }) => data)).toEqual([
    ['t_2', 'person'],
    ['t_1', 'anonymous'],
  ]);
});

test('testers that run at once keep their own credentials and fetch', async () => {
  const { promise: bothStarted, resolve } = Promise.withResolvers();
  let started = 0;
  const keptAtLoad = fetch;
  const registry = registryOf(
    f.query('ask').handle(async () => {
      if (++started === 2) resolve(null);
      await bothStarted;
      return (
        await keptAtLoad('data:text/plain,not-intercepted', { headers: { key: requireCredential('KEY') } })
      ).text();
    }),
  );
  const ask = (name) =>
    createMCPFusionTester(registry, {
      credentials: { KEY: `key-${name}` },
      fetch: (request) => new Response(`${name} got ${request.headers.get('key')}`),
    }).callTool('ask');

  const results = await Promise.all([ask('a'), ask('b')]);
  expect(results.map(({ data }) => data)).toEqual(['a got key-a', 'b got key-b']);
});

test('a credential in the environment does not reach a test', async () => {
  vi.stubEnv('REAL_KEY', 'from-the-shell');
  onTestFinished(() => void vi.unstubAllEnvs());
  const tester = createMCPFusionTester(registryOf(f.query('key').handle(() => requireCredential('REAL_KEY'))));
  expect((await tester.callTool('key')).data).toContain('MISSING_CREDENTIAL');
  expect(requireCredential('REAL_KEY')).toBe('from-the-shell');
});
