import { expect, test } from 'vitest';
import { checkClock } from './finding.ts';
import { checkNetwork } from './network.ts';
import { judgeSettings } from './postgres.ts';

const levelsOf = (findings) => findings.map(({ level }) => level).join(' ');

test.each([
  [{}, 'ok'],
  [{ synchronous_commit: 'remote_apply' }, 'ok'],
  [{ fsync: 'off' }, 'fail'],
  [{ synchronous_commit: 'off', full_page_writes: 'off' }, 'fail warn'],
  [{ fsync: undefined }, 'warn'],
  [{ server_version_num: '140011' }, 'fail'],
  [{ transaction_read_only: 'on' }, 'fail'],
])('PostgreSQL with %o: %s', (changes, levels) => {
  const settings = { fsync: 'on', synchronous_commit: 'on', full_page_writes: 'on', server_version_num: '150004' };
  expect(levelsOf(judgeSettings({ ...settings, ...changes }))).toBe(levels);
});

test.each([
  [{}, 'ok ok'],
  [{ host: '::1' }, 'ok ok'],
  [{ host: '0.0.0.0' }, 'warn ok'],
  [{ publicUrl: 'http://gate.example.com' }, 'fail ok'],
  [{ publicUrl: 'https://gate.example.com' }, 'ok warn'],
  [{ publicUrl: 'https://gate.example.com', trustedProxies: ['127.0.0.1'] }, 'ok ok'],
  [{ trustedProxies: ['::/0'] }, 'ok fail'],
])('the public URL and proxies with %o: %s', (changes, levels) => {
  expect(levelsOf(checkNetwork({ host: '127.0.0.1', port: 8787, trustedProxies: [], ...changes }))).toBe(levels);
});

test.each([
  [0, 'ok', 'Agrees'],
  [20_000, 'warn', 'behind'],
  [-3_600_000, 'fail', 'ahead of'],
])('a store whose clock is %i ms off: %s', async (offsetMs, level, word) => {
  expect(await checkClock('Redis', async () => Date.now() + offsetMs)).toMatchObject({
    level,
    text: expect.stringContaining(word),
  });
});
