import { pino } from 'pino';
import { expect, test } from 'vitest';
import { createCache, OUTAGE_MS } from './cache.ts';

const echo = { maxEntries: 100, load: async (key) => key, dependsOn: () => [], log: pino({ enabled: false }) };

test('an entry is kept for as long as it could serve in an outage, and no longer', async () => {
  let nowMs = 0;
  const cache = createCache({ ...echo, now: () => nowMs });
  await Promise.all(['a', 'b'].map((key) => cache.load(key)));
  nowMs = OUTAGE_MS;
  await cache.load('c');
  expect(['a', 'b', 'c'].filter((key) => cache.has(key))).toEqual(['a', 'b', 'c']);
  nowMs++;
  await cache.load('d');
  expect(['a', 'b', 'c', 'd'].filter((key) => cache.has(key))).toEqual(['c', 'd']);
});

test('past its room in bytes, the longest unused entry goes', async () => {
  const cache = createCache({ ...echo, now: Date.now, room: { maxBytes: 6, weigh: (value) => value.length } });
  for (const key of ['aaa', 'bbb']) await cache.load(key);
  expect(cache.peek('aaa')).toBe('aaa');
  await cache.load('c');
  expect(['aaa', 'bbb', 'c'].filter((key) => cache.has(key))).toEqual(['aaa', 'c']);
});
