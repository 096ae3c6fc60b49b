import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { renameTools } from './composition.ts';

const word = fc.stringMatching(/^[ab][ab_]{0,3}$/);
const tools = fc
  .uniqueArray(fc.stringMatching(/^[ab][ab._]{0,4}$/), { selector: (id) => id.replaceAll('.', '_') })
  .map((ids) => ids.map((id) => ({ id, name: id.replaceAll('.', '_') })));

test('whatever members offer at any time, each name leads to one of them only', async () => {
  const members = fc.uniqueArray(fc.record({ prefix: word, before: tools, after: tools }), {
    selector: ({ prefix }) => prefix,
  });
  await fc.assert(
    fc.asyncProperty(members, async (given) => {
      const settings = given.map(({ prefix }) => ({ serverId: prefix, prefix }));
      const owners = new Map();
      for (const [index, { prefix, before, after }] of given.entries()) {
        const listed = renameTools(settings[index], [...before, ...after], settings).filter(({ flaw }) => !flaw);
        for (const key of listed.flatMap(({ id, name }) => [id, name])) {
          expect(owners.get(key) ?? prefix).toBe(prefix);
          owners.set(key, prefix);
        }
      }
    }),
    { seed: 8, numRuns: 500 },
  );
});
