import { expect, test } from 'vitest';
import { decode } from './decode.ts';

test.each([0, 1, 2, 3])('a character that lies across two pieces stays whole, %i bytes in', (offset) => {
  const text = 'a'.repeat(offset) + '😀'.repeat(600_000);
  expect(decode(Buffer.from(text)) === text).toBe(true);
});
