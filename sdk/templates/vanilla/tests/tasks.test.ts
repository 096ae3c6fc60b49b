import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createMCPFusionTester } from '@mcpfusion/testing';
import { registry } from '../src/registry.ts';

const tester = createMCPFusionTester(registry);

await test('a task reaches the agent without its internal note', async () => {
  const { data } = await tester.callAction('tasks', 'list', { status: 'open' });
  assert.deepEqual(data, [{ id: 2, title: 'Connect it to a backend', status: 'open' }]);
});

await test('an unknown task gives an error that says what to call', async () => {
  const { isError, data } = await tester.callAction<string>('tasks', 'complete', { id: 99 });
  assert.equal(isError, true);
  assert.match(data, /tasks.list/);
});
