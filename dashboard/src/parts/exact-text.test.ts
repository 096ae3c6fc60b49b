import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { toPieces } from './exact-text.ts';

const shown = (text, isAsciiOnly = false) =>
  toPieces(text, isAsciiOnly)
    .map((piece) => piece.text)
    .join('');

test.each([
  ['a\u202eb', 'a\\u202eb'],
  ['a\u200b\u2066b', 'a\\u200b\\u2066b'],
  ['a\u00a0b\u3164\u2800\u0085\u2028', 'a\\u00a0b\\u3164\\u2800\\u0085\\u2028'],
  ['ok\u{e0041}\ufe0f', 'ok\\udb40\\udc41\\ufe0f'],
  ['e\u0301\u0301\u0301\u0301', 'e\u0301\u0301\u0301\\u0301'],
  ['Grüße, 世界\n  שלום', 'Grüße, 世界\n  שלום'],
])('%j is shown as %j', (text, expected) => {
  expect(shown(text)).toBe(expected);
});

test('digits and punctuation are never part of what is read from the right', () => {
  expect(
    toPieces('שלום לך 1, 2 א')
      .filter(({ kind }) => kind === 'rightToLeft')
      .map(({ text }) => text),
  ).toEqual(['שלום לך', 'א']);
});

test('what is shown of JSON has the same value, and hides nothing', async () => {
  const text = fc.string({ unit: 'binary' });
  await fc.assert(
    fc.property(text, text, (key, value) => {
      const json = JSON.stringify({ [key]: value }, null, 2);
      expect(JSON.parse(shown(json))).toEqual(JSON.parse(json));
      expect(JSON.parse(shown(json, true))).toEqual(JSON.parse(json));
      expect(shown(json).replaceAll(/[ \n]/g, '')).not.toMatch(/[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/u);
      expect(shown(json, true)).toMatch(/^[\n -~]*$/);
    }),
    { seed: 1, numRuns: 500 },
  );
});
