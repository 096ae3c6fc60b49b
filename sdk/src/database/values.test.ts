import { expect, test } from 'vitest';
import { toParameter } from './values.ts';

const instant = (text) => toParameter('at', { type: 'timestamp' }, text);

test.each([
  ['2028-02-29', '2028-02-29T00:00:00Z'],
  ['2030-01-31T09:30:00.123456Z', '2030-01-31T09:30:00.123456Z'],
  ['2030-03-01T00:30:00.123456+01:00', '2030-02-28T23:30:00.123456Z'],
  ['2030-01-31T09:30-05:30', '2030-01-31T15:00:00Z'],
])('%s is sent in UTC with all its digits', (text, sent) => {
  expect(instant(text)).toBe(sent);
});

test.each(['2030-02-31T09:30:00+01:00', '2030-02-29T09:30:00Z', '2030-04-31', '2030-13-01', '2030-01-31T09:30:00'])(
  '%s is refused, and not moved to another time',
  (text) => {
    expect(() => instant(text)).toThrow('must be a date');
  },
);
