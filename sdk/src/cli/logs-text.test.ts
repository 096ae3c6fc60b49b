import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeEntry, toJsonLine } from './logs-text.ts';

const awkward = fc.constantFrom(...'\u001b\u009b\u0007\b\r\n\0\u202e\u2066\u2028[2J '.split(''));
const texts = fc.string({ unit: fc.oneof(awkward, fc.string({ unit: 'binary', maxLength: 1 })) });

test('no text drives the terminal or starts a line of its own, and JSON keeps all of it', async () => {
  await fc.assert(
    fc.property(texts, (text) => {
      const printed = describeEntry({ id: 1, time: 'now', source: 'console', level: 'info', text });
      expect(printed).not.toMatch(/[^\P{Cc}\n\t]|[\p{Bidi_Control}\u2028\u2029]|\n(?! {4})/u);
      expect(toJsonLine(text)).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
      expect(JSON.parse(toJsonLine(text))).toBe(text);
    }),
    { seed: 6 },
  );
});
