import { hash } from 'node:crypto';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { toScript, withTools } from './bundles.ts';
import { startStack } from './stack.ts';

const source = `import { auditTrail, initMCPFusion, inputFirewall, progress, rateLimit, startServer } from '@mcpfusion/core';
  const f = initMCPFusion();
  const state = { count: 0, digests: [] };
  const fsm = f.fsm({ id: 'door', initial: 'shut', states: { shut: { on: { OPEN: 'open' } }, open: {} } });
  const registry = f.registry();
  registry.registerAll(
    f.mutation('add').invalidates('count').handle(async () => {
      const { count } = state;
      await new Promise((resolve) => setTimeout(resolve, 1));
      state.count = count + 1;
    }),
    f.query('count').stale().handle(() => state),
    f.action('open').bindState('shut', 'OPEN').handle(() => 'opened'),
    f.query('guarded')
      .use(auditTrail({ sink: (event) => state.digests.push(event.argsHash) }))
      .use(inputFirewall({ judge: async () => '{"safe":true}' }))
      .use(rateLimit({ windowMs: 600000, limit: 1 }))
      .use(async ({ ctx, next }) => next({ who: ctx.principal.kind }))
      .concurrency({ maxActive: 1 })
      .handle(async function* (_input, ctx) { yield progress(50); return ctx.who; }),
  );
  startServer({ name: 'test', registry, state, attach: { fsm } });`;

test('middleware, state, the state machine and state sync hold in a deployed bundle, through a restart', async () => {
  await using stack = await startStack();
  const server = await stack.deploy({ source });
  const text = async (tool) => (await server.call(tool)).content[0].text;

  const added = await Promise.all([text('add'), text('add'), text('add')]);
  expect(new Set(added)).toEqual(new Set(['<cache_invalidation cause="add" domains="count" />']));
  expect([await text('guarded'), await text('guarded')]).toEqual(['token', expect.stringContaining('RATE_LIMITED')]);
  expect(await text('open')).toBe('opened');

  await stack.restart('SIGTERM');
  const digest = `sha256:${hash('sha256', '{}')}`;
  expect(JSON.parse(await text('count'))).toEqual({ count: 3, digests: [digest, digest] });
  expect(JSON.stringify(await server.rpc('tools/call', { name: 'open', arguments: {} }))).toContain('FORBIDDEN');
});

test('a minimal connector bundles to less than 150 kB', async () => {
  expect((await toScript(withTools(`f.query('ping').handle(() => 'pong')`))).length).toBeLessThan(150_000);
});

test('loading a connector touches no clock, randomness, timer or secret, so it can be snapshotted', async () => {
  const [touched, registered] = [[], []];
  const globals = {
    __fusegate: { register: (connector) => registered.push(connector), secret: (name) => touched.push(name) },
  };
  for (const name of ['Date', 'crypto', 'performance', 'setTimeout', 'URL', 'TextEncoder']) {
    Object.defineProperty(globals, name, { get: () => void touched.push(name) });
  }
  runInNewContext(`Math.random = () => __fusegate.secret('Math.random'); ${await toScript({ source })}`, globals);
  expect(registered).toHaveLength(1);
  expect(touched).toEqual([]);
});
