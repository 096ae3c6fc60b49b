import { expect, test } from 'vitest';
import { createGuessThrottle, FREE_GUESSES, MAX_WAITING_PER_SOURCE } from './guessing.ts';

test('a guessing address gets few signature checks a round, which takes none from its tokens or its neighbours', async () => {
  const db = { unscoped: { $queryRaw: async () => [{ key: 'server' }, { key: 'token' }] } };
  const throttle = createGuessThrottle({ db, now: () => 0 });
  for (let n = 0; n < FREE_GUESSES; n++) throttle.countMiss('192.0.2.1');
  const screen = (address, lookup) => throttle.screen(address, lookup).catch(({ code }) => code);
  const flood = Array.from({ length: MAX_WAITING_PER_SOURCE.jwt + 1 }, () =>
    screen('192.0.2.1', { serverId: 'server' }),
  );
  const others = [screen('192.0.2.1', { digest: 'token' }), screen('192.0.2.2', { serverId: 'server' })];
  expect((await Promise.all([...flood, ...others])).slice(-4)).toEqual([true, 'rate_limited', true, true]);
});
