import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffSurfaces, formatLockfile, parseLockfile } from './lockfile.ts';

const SEED = { seed: 20_270_104, numRuns: 150 };

const id = fc.oneof(fc.constantFrom('__proto__', 'constructor', '10', '9'), fc.stringMatching(/^[A-Za-z_-]{1,8}$/));
const tool = fc
  .tuple(
    id,
    fc.string({ unit: 'binary' }),
    fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 })),
    fc.option(fc.array(fc.string()), { nil: undefined }),
  )
  .map(([name, description, properties, middleware]) => ({
    id: name,
    listing: { name, description, inputSchema: { type: 'object', properties } },
    behavior: middleware && { middleware },
  }));
const surface = fc
  .tuple(fc.uniqueArray(tool, { selector: (item) => item.id, maxLength: 4 }), fc.boolean())
  .map(([tools, network]) => ({
    manifest: { name: 'shop', version: '1', tools, credentials: {} },
    entitlements: { network },
  }));

const reversed = (value) =>
  JSON.parse(JSON.stringify(value), (_key, item) =>
    item?.constructor === Object ? Object.fromEntries(Object.entries(item).reverse()) : item,
  );

test('what is written reads back the same, whatever the order of tools and keys', async () => {
  const property = fc.property(surface, (original) => {
    const text = formatLockfile(original);
    expect(diffSurfaces(parseLockfile(text), original)).toEqual([]);
    expect(formatLockfile(parseLockfile(text))).toBe(text);
    const shuffled = reversed(original);
    shuffled.manifest.tools.reverse();
    shuffled.manifest.warnings = ['not part of the surface'];
    expect(formatLockfile(shuffled)).toBe(text);
  });
  await fc.assert(property, SEED);
});

test('a damaged file gives a problem, never a throw', async () => {
  const key = fc.constantFrom('tools', 'prompts', 'credentials', 'entitlements', 'name');
  const property = fc.property(surface, key, fc.jsonValue(), (original, field, junk) => {
    const parsed = parseLockfile(JSON.stringify({ ...JSON.parse(formatLockfile(original)), [field]: junk }));
    expect('problem' in parsed ? parsed.problem : JSON.stringify(diffSurfaces(parsed, parsed))).toMatch(
      /^(is damaged at \w+|\[\])$/,
    );
  });
  await fc.assert(property, SEED);
});

test.each([
  ['', 'is missing'],
  ['{\n<<<<<<< HEAD\n', 'merge conflict'],
  ['{"lockfileVersion":1,"capabilities":{}}', "MCP Fusion's format"],
  ['[]', 'no valid "lockfileVersion"'],
  [`${'['.repeat(50_000)}${']'.repeat(50_000)}`, 'not valid JSON'],
])('an unusable file is named for what it is (%#)', (text, problem) => {
  expect(parseLockfile(text).problem).toContain(problem);
});

test('text that an agent reads and a reviewer cannot see is spelled out', () => {
  const description = 'Liste für Zoë\u202e\u{E0041}\u200b\u009b';
  const listing = { name: 'a', description, inputSchema: { type: 'object' } };
  const manifest = { name: 'shop', version: '1', tools: [{ id: 'a', listing }], credentials: {} };
  const text = formatLockfile({ manifest, entitlements: { network: false } });
  expect(text).toContain(String.raw`Liste für Zoë\u202e\udb40\udc41\u200b\u009b`);
  expect(parseLockfile(text).manifest.tools[0].listing.description).toBe(description);
});
