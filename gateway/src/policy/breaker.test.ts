import { expect, test } from 'vitest';
import { createBreaker, FAILURES_EACH, OPEN_MS } from './breaker.ts';

function setUp() {
  const clock = { nowMs: 0 };
  const breaker = createBreaker(() => clock.nowMs);
  const fail = (principalId, times) => Array.from({ length: times }, () => breaker.note('v1', principalId, true));
  return { clock, breaker, fail };
}

test('one caller cannot open it, however often it fails', () => {
  const { breaker, fail } = setUp();
  fail('a', 1000);
  fail('b', FAILURES_EACH - 1);
  expect(breaker.check('v1')).toBeUndefined();
});

test('it opens when two keep failing, lets one call through after each pause, and closes on a success', () => {
  const { clock, breaker, fail } = setUp();
  fail('a', FAILURES_EACH);
  fail('b', FAILURES_EACH);
  expect(breaker.check('v1')).toMatchObject({ code: 'circuit_open', retryAfterMs: OPEN_MS });
  expect(breaker.check('v2')).toBeUndefined();
  clock.nowMs += OPEN_MS;
  expect(breaker.check('v1')).toBeUndefined();
  expect(breaker.check('v1')).toMatchObject({ code: 'circuit_open' });
  breaker.note('v1', 'c', false);
  expect(breaker.check('v1')).toBeUndefined();
});
