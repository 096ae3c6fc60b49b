// Tries each model's list through the production pipeline. Set TEST_DATABASE_URL to a migrated PostgreSQL to check
// the generated SQL against it too. Nothing is written.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createMCPFusionTester } from '@mcpfusion/testing';
import { f } from '../src/context.ts';
import { cases } from '../src/generated/cases.ts';
import { tools } from '../src/generated/index.ts';

const registry = f.registry();
registry.registerAll(...tools);

const url = process.env.TEST_DATABASE_URL;
const tester = createMCPFusionTester(registry, {
  contextFactory: () => ({}),
  credentials: url ? { DATABASE_URL: url } : {},
});

for (const { tool, scoped, stranger, hidden } of cases) {
  await test(`${tool} bounds its page and takes no hidden field`, async () => {
    for (const args of [{ limit: 101 }, ...hidden.map((name) => ({ [name]: 'guess' }))]) {
      assert.match(String((await tester.callTool(tool, args)).data), /<validation_error/);
    }
  });

  await test(`${tool} refuses a caller without a tenant`, { skip: !scoped && 'its rows have no tenant' }, async () => {
    assert.match(String((await tester.callTool(tool, {})).data), /NO_TENANT/);
  });

  await test(`${tool} runs on PostgreSQL`, { skip: !url && 'TEST_DATABASE_URL is not set' }, async () => {
    const result = await tester.callTool<{ items: object[] }>(tool, {}, { tenantId: stranger });
    assert.equal(result.isError, false, String(result.data));
    if (scoped) assert.deepEqual(result.data.items, []);
  });
}
