import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { compilePatterns } from './tool-patterns.ts';

test('a pattern matches what the same regular expression does, in either spelling of a name', async () => {
  const text = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
  await fc.assert(
    fc.property(text(['a', 'b', '.', '_', '*']), text(['a', 'b', '.']), (pattern, id) => {
      const name = id.replace('.', '_');
      const expression = new RegExp(`^${pattern.replaceAll('.', '\\.').replaceAll('*', '.*')}$`);
      expect(compilePatterns([pattern])({ id, name })).toBe(expression.test(id) || expression.test(name));
    }),
    { seed: 1, numRuns: 3000 },
  );
});
