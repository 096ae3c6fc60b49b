import { manifestSchema } from '@fusegate/sdk/contracts';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyUploadClaims } from './claims.ts';
import { PUBLISHED_WARNING } from './warning.ts';

const merged = { destructiveHint: true, openWorldHint: true };
const manifest = {
  name: 'old',
  version: '1',
  credentials: {},
  warnings: [PUBLISHED_WARNING],
  tools: ['billing.list', 'billing.void', 'billing.note', 'ping'].map((id) => ({
    id,
    listing: {
      name: id.replace('.', '_'),
      description: 'Derived',
      inputSchema: { type: 'object' },
      annotations: merged,
    },
  })),
};
const tools = [
  { name: 'billing.list', description: 'Lists', readOnly: true },
  { name: 'billing.void', description: '', readOnly: false },
  { name: 'ping', description: 'Pings. Select operation via', readOnly: true },
  { name: 'billing.invented', description: 'Not in the bundle', readOnly: true },
];
const billing = {
  surface: { actions: ['list', 'void', 'note'] },
  behavior: { readOnlyActions: ['list'], destructiveActions: ['void'] },
};
const summarise = ({ tools }) => tools.map(({ listing }) => [listing.description, listing.annotations]);

test("the upload's tools describe each action of a group, and no other tool", () => {
  expect(summarise(applyUploadClaims(manifest, { tools }))).toEqual([
    ['Lists', { ...merged, readOnlyHint: true, destructiveHint: false }],
    ['Derived', { ...merged, readOnlyHint: false }],
    ['Derived', merged],
    ['Derived', merged],
  ]);
});

test('the lockfile decides the annotations', () => {
  const upload = {
    tools: [{ name: 'billing.void', readOnly: true }],
    manifest: { capabilities: { tools: { billing } } },
  };
  expect(applyUploadClaims(manifest, upload).tools.map(({ listing }) => listing.annotations)).toEqual([
    { ...merged, readOnlyHint: true, destructiveHint: false },
    { ...merged, readOnlyHint: false, destructiveHint: true },
    { ...merged, readOnlyHint: false, destructiveHint: false },
    merged,
  ]);
});

test('claims about one of our own bundles are ignored', () => {
  const own = { ...manifest, warnings: [] };
  expect(applyUploadClaims(own, { tools })).toBe(own);
});

test('whatever is uploaded, the manifest stays valid and keeps its tools', async () => {
  const junk = fc.jsonValue();
  const claim = fc.record({ name: fc.constant('billing.list'), description: junk, readOnly: junk });
  const lockfile = junk.map((behavior) => ({ capabilities: { tools: { billing: { ...billing, behavior } } } }));
  const upload = fc.record({ tools: fc.oneof(junk, fc.array(claim)), manifest: fc.oneof(junk, lockfile) });
  await fc.assert(
    fc.property(upload, (claims) => {
      const applied = manifestSchema.parse(applyUploadClaims(manifest, claims));
      expect(applied.tools.map(({ id }) => id)).toEqual(manifest.tools.map(({ id }) => id));
    }),
    { seed: 1 },
  );
});
