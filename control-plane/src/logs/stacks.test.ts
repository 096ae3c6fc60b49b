import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { createStackMapper } from './stacks.ts';

test('only so many positions of one line are mapped, and the rest stay as they were', async () => {
  const sourceMap = gzipSync(JSON.stringify({ version: 3, sources: ['a.ts'], names: [], mappings: 'AAAA' }));
  const tx = { $queryRaw: async () => [{ digest: 'd' }], deployment: { findUnique: async () => ({ sourceMap }) } };
  const mapStacks = createStackMapper({ asTenant: (_tenantId, work) => work(tx) });
  const [{ text }] = await mapStacks({}, [{ bundleHash: 'h', text: 'connector.js:1:1 '.repeat(60) }]);
  expect(text).toBe('a.ts:1:1 '.repeat(50) + 'connector.js:1:1 '.repeat(10));
});
