import { expect, test } from 'vitest';
import { createCache, FRESH_MS, OUTAGE_MS } from './cache.ts';

test('while the database hangs, a known entry answers, unless it is too old or a notice has outdated it', async () => {
  let nowMs = 0;
  let isHung = false;
  const back = Promise.withResolvers();
  const cache = createCache({
    maxEntries: 10,
    load: async (key) => (isHung ? back.promise : key),
    dependsOn: (value) => [value],
    now: () => nowMs,
    log: console,
  });
  await cache.load('old');
  nowMs += OUTAGE_MS;
  await Promise.all([cache.load('known'), cache.load('revoked')]);

  isHung = true;
  nowMs += FRESH_MS;
  const old = cache.load('old');
  expect(await Promise.all([cache.load('known'), cache.load('revoked')])).toEqual(['known', 'revoked']);
  expect(cache.peek('known')).toBe('known');

  cache.forget('revoked');
  expect(cache.peek('revoked')).toBeUndefined();
  const revoked = cache.load('revoked');
  await new Promise(setImmediate);
  back.resolve(undefined);
  expect(await Promise.all([old, revoked])).toEqual([undefined, undefined]);
});
