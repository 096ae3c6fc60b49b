import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createMasker, maskStrings } from './mask.ts';

test('no secret survives, however secrets overlap', async () => {
  const text = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'b'), minLength, maxLength });
  await fc.assert(
    fc.property(fc.array(text(6, 9), { maxLength: 4 }), text(0, 200), (secrets, written) => {
      const masked = createMasker(secrets)(written);
      expect(secrets.filter((secret) => masked.includes(secret))).toEqual([]);
    }),
    { seed: 1 },
  );
  expect(createMasker(['first-shared', 'shared-second'])('(first-shared-second)')).toBe('([REDACTED])');
});

test('a mask is not masked again', () => {
  expect(createMasker(['the-secret', 'REDACT'])('the-secret')).toBe('[REDACTED]');
});

test('a long secret is masked when it is cut short, and does not stall the search', () => {
  const secret = `${'a'.repeat(30_000)}b${'a'.repeat(30_000)}`;
  const mask = createMasker([secret]);
  expect(mask(`(${secret}) (${secret.slice(0, 400)})`)).toBe('([REDACTED]) ([REDACTED])');
  expect(mask('a'.repeat(6_000_000))).toBe('[REDACTED]'.repeat(200));
});

test('a secret is masked as a number too', () => {
  expect(maskStrings({ pin: 12345678, count: 87654321 }, createMasker(['12345678']))).toEqual({
    pin: '[REDACTED]',
    count: 87654321,
  });
});
