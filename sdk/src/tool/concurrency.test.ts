import { initMCPFusion } from '@mcpfusion/core';
import { expect, test, vi } from 'vitest';
import { serve } from './fixtures/serve.ts';

const f = initMCPFusion();

/** A tool whose calls stay open until the test ends them. */
function held(builder) {
  const running = new Map();
  const tool = builder.withString('id').handle(({ id }) => new Promise((resolve) => running.set(id, resolve)));
  const started = (...ids) =>
    vi.waitFor(() => expect([...running.keys()]).toEqual(ids), { interval: 2, timeout: 10_000 });
  return { tool, started, finish: (id) => running.get(id)(id) };
}

test('calls of one mutation run one at a time, across nodes, and hold up no other', async () => {
  const { tool, started, finish } = held(f.mutation('a.write'));
  const one = serve([tool, f.mutation('a.other').handle(() => 'free')]);
  const two = serve(tool, { memory: one.memory });
  const calls = [one.call('a.write', { id: '1' }), two.call('a.write', { id: '2' })];
  expect((await one.call('a.other')).data).toBe('free');
  await started('1');
  finish('1');
  await started('1', '2');
  finish('2');
  expect((await Promise.all(calls)).map(({ text }) => text)).toEqual(['1', '2']);
});

test('queries and actions run side by side', async () => {
  for (const builder of [f.query('t'), f.action('t')]) {
    const { tool, started } = held(builder);
    const { call } = serve(tool);
    void Promise.all([call('t', { id: '1' }), call('t', { id: '2' })]);
    await expect(started('1', '2')).resolves.not.toThrow();
  }
});

test('a limit queues in order and turns away the rest', async () => {
  const { tool, started, finish } = held(f.query('t').concurrency({ maxActive: 2, maxQueue: 2 }));
  const { call } = serve(tool);
  for (const id of ['1', '2', '3', '4']) void call('t', { id });
  expect((await call('t', { id: '5' })).text).toContain('SERVER_BUSY');
  await started('1', '2');
  finish('2');
  await started('1', '2', '3');
  finish('1');
  await started('1', '2', '3', '4');
});

test.each([
  ['a mutation', () => f.mutation('t')],
  ['a limited tool', () => f.query('t').concurrency({ maxActive: 1, maxQueue: 2 })],
])('with %s, a cancelled call that waits never runs, and one that hangs gives up its turn', async (_name, builder) => {
  const quiet = vi.spyOn(console, 'error').mockImplementation(() => {});
  const { tool, started } = held(builder());
  const { call } = serve(tool);
  const [hanging, waiting] = [new AbortController(), new AbortController()];
  void call('t', { id: 'hangs' }, { signal: hanging.signal });
  const cancelled = call('t', { id: 'cancelled' }, { signal: waiting.signal });
  void call('t', { id: 'next' });
  await started('hangs');
  waiting.abort();
  expect((await cancelled).isError).toBe(true);
  hanging.abort();
  await started('hangs', 'next');
  quiet.mockRestore();
});
