import { expect, test } from 'vitest';
import { startStack, TEST_STORES } from './stack.ts';

const counter = {
  source: `import { initMCPFusion, startServer } from '@mcpfusion/core';
    const f = initMCPFusion();
    const state = { count: 0 };
    const registry = f.registry();
    registry.registerAll(f.action('add').handle(async () => {
      const before = state.count;
      await Promise.resolve();
      state.count = before + 1;
      return String(state.count);
    }));
    startServer({ name: 'counter', registry, state });`,
};

test('1,000 concurrent increments through every gateway give 1,000, which survives a crash until it is cleared', async () => {
  await using stack = await startStack();
  const urls = [stack.url, ...(TEST_STORES ? [(await stack.addNode()).url] : [])];
  const server = await stack.deploy(counter);
  await stack.api('PATCH', `/servers/${server.id}`, { timeoutMs: 120_000 });
  const add = async (index = 0) => (await server.call('add', {}, { via: urls[index % urls.length] })).content[0].text;

  const counts = await Promise.all(Array.from({ length: 1000 }, (_, index) => add(index)));
  expect(counts.sort((a, b) => a - b)).toEqual(Array.from({ length: 1000 }, (_, index) => String(index + 1)));
  await stack.restart('SIGKILL');
  expect(await add()).toBe('1001');
  expect((await stack.api('DELETE', `/servers/${server.id}/state`)).status).toBe(204);
  expect(await add()).toBe('1');
}, 150_000);
