import { diffManifests, type Manifest } from '@fusegate/sdk/contracts';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareContracts, describeChanges, MAX_COMPARED_CHARS, MAX_LISTED_CHANGES } from './contract-diff.ts';

function manifestOf(tools: [name: string, description: string, required?: string[]][]): Manifest {
  const entries = tools.map(([name, description, required]) => ({
    id: name,
    listing: { name, description, inputSchema: { type: 'object' as const, required } },
  }));
  return { name: 'test', version: '1', credentials: {}, tools: entries };
}

test("leaving out what two manifests share gives the lockfile's own diff", async () => {
  const word = fc.constantFrom('a', 'b', 'c', 'd');
  const manifests = fc
    .uniqueArray(fc.tuple(word, word, fc.subarray(['x', 'y'])), { selector: ([name]) => name })
    .map(manifestOf);
  await fc.assert(
    fc.property(manifests, manifests, (before, after) => {
      expect(compareContracts(before, after)).toEqual(diffManifests(before, after));
    }),
    { seed: 1 },
  );
});

test('a change too large to compare is risky, and a small one beside a large tool is not', () => {
  const severities = (before: Manifest, after: Manifest) =>
    compareContracts(before, after).map(({ severity }) => severity);
  const [under, over] = [-1000, 0].map((more) => 'x'.repeat(MAX_COMPARED_CHARS + more));
  expect(severities(manifestOf([['a', '']]), manifestOf([['a', under]]))).toEqual(['cosmetic']);
  expect(severities(manifestOf([['a', '']]), manifestOf([['a', over]]))).toEqual(['risky']);
  expect(
    severities(
      manifestOf([['a', over]]),
      manifestOf([
        ['a', over],
        ['b', ''],
      ]),
    ),
  ).toEqual(['safe']);
});

test('the answer stays small when every change repeats a large value, and still counts them all', () => {
  const required = Array.from({ length: 20_000 }, (_, index) => `field${index}`);
  const diff = describeChanges(compareContracts(manifestOf([['a', '', []]]), manifestOf([['a', '', required]])));
  expect([diff.counts.breaking, diff.changes.length]).toEqual([20_000, MAX_LISTED_CHANGES]);
  expect(JSON.stringify(diff).length).toBeLessThan(3_000_000);
});

test('text that an agent would read and a reviewer would not see is spelled out', () => {
  const hidden = 'Lists\u202e\u{e0041}\ufe0f';
  const [change] = describeChanges(compareContracts(manifestOf([['a', 'Lists']]), manifestOf([['a', hidden]]))).changes;
  expect(change.after).toBe(String.raw`"Lists\u202e\udb40\udc41\ufe0f"`);
  expect(change.description).toContain(change.after);
  expect(JSON.parse(change.after)).toBe(hidden);
});
