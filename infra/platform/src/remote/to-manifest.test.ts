import { manifestSchema } from '@fusegate/sdk/contracts';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { toManifest, type Listed } from './to-manifest.ts';

const inputSchema = { type: 'object' };
const NOTHING = {
  name: 'up',
  version: '1',
  instructions: undefined,
  tools: [],
  prompts: [],
  resources: [],
  resourceTemplates: [],
};
const read = (listed: Partial<Listed>) => toManifest({ ...NOTHING, ...listed }, String);
const named = (...names: string[]) => names.map((name) => ({ name, inputSchema }));

test('whatever is listed gives a valid manifest', async () => {
  const name = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.string({ unit: fc.constantFrom('a', '.', '_', '/'), maxLength: 3 }),
    fc.string({ minLength: 60, maxLength: 300 }),
  );
  const item = fc.oneof(
    fc.jsonValue(),
    fc.record({ name, uri: fc.string(), uriTemplate: fc.string(), inputSchema: fc.constant(inputSchema) }),
  );
  await fc.assert(
    fc.property(fc.array(item, { maxLength: 20 }), (items) => {
      const manifest = read({ tools: items, prompts: items, resources: items, resourceTemplates: items });
      expect(manifestSchema.safeParse(JSON.parse(JSON.stringify(manifest))).error).toBeUndefined();
    }),
    { seed: 8, numRuns: 300 },
  );
});

test("every tool is listed under a name that clients take, and keeps the upstream's", () => {
  const names = ['a.b', 'a_b', 'c.d', 'git/log', 'x'.repeat(128), '天気'];
  const { tools, warnings } = read({ tools: named(...names) });
  expect(warnings).toBeUndefined();
  expect(tools.map(({ id, upstreamName }) => upstreamName ?? id)).toEqual(names);
  expect(tools.slice(1, 4).map(({ listing }) => listing.name)).toEqual(['a_b', 'c_d', 'git_log']);
});

test('a broken tool is left out with a warning, and the others stay', () => {
  const deep = { type: 'object', a: JSON.parse('['.repeat(100) + ']'.repeat(100)) };
  const { tools, warnings } = read({
    tools: [
      ...named('good', 'good'),
      { name: 'bare' },
      { name: 'deep', inputSchema: deep },
      { name: 'nulls', inputSchema, title: null },
    ],
  });
  expect(tools.map(({ id }) => id)).toEqual(['good', 'nulls']);
  expect(warnings?.join()).toMatch(/"deep".*nests.*"good".*taken.*"bare".*inputSchema/);
});

test('resources that share a name all stay', () => {
  const resources = ['file:///a/README.md', 'file:///b/README.md'].map((uri) => ({ name: 'README.md', uri }));
  expect(read({ resources }).resources).toHaveLength(2);
});

test('a list may have 5000 entries and no more', () => {
  const tools = named(...Array.from({ length: 5001 }, (_, at) => `t${at}`));
  expect(read({ tools: tools.slice(1) }).tools).toHaveLength(5000);
  expect(() => read({ tools })).toThrow('more than 5000 tools');
});
