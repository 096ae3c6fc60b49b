import { randomBytes, randomUUID } from 'node:crypto';
import { createKeyring } from '@fusegate/platform';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { afterAll, expect, test } from 'vitest';
import { hashPassword, MAX_WAITING_HASHES } from './passwords.ts';
import { checkCode } from './totp.ts';

const db = await openTestDatabase();
afterAll(() => db.close());

test('someone who has the password gets twenty guesses a day at the code, until the password changes', async () => {
  let nowMs = Date.now();
  const deps = { db, keyring: createKeyring(randomBytes(32)), now: () => nowMs };
  const id = randomUUID();
  const guess = (passwordHash) =>
    checkCode(deps, { ip: '127.0.0.1' }, { id, passwordHash }, '000000').catch(({ code }) => code);
  const answers = [];
  for (let hour = 0; hour < 23; hour++, nowMs += 3_600_000) answers.push(await guess('old'));
  expect(answers).toEqual([...Array(20).fill('forbidden'), ...Array(3).fill('rate_limited')]);
  expect(await guess('new')).toBe('forbidden');
  nowMs += 3_600_000;
  expect(await guess('old')).toBe('forbidden');
});

test('a flood of passwords is refused rather than queued', async () => {
  const flood = Array.from({ length: MAX_WAITING_HASHES + 10 }, () => hashPassword('a').catch(({ code }) => code));
  expect((await Promise.all(flood)).filter((each) => each === 'unavailable')).toHaveLength(8);
  expect(await hashPassword('a')).toMatch(/^argon2id/);
});
