import { randomBytes } from 'node:crypto';
import { createKeyring } from '@fusegate/platform';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { afterAll, expect, test } from 'vitest';
import { createStore, keepClient, MAX_UNUSED } from './store.ts';

const db = await openTestDatabase();
afterAll(() => db.close());

const DAY_MS = 86_400_000;
let nowMs = Date.now();
const deps = { db, keyring: createKeyring(randomBytes(32)), now: () => nowMs };
const storeOf = (model) => createStore(deps, model, (why) => new Error(why));

test('a copy of the database holds neither a token nor a secret', async () => {
  await storeOf('DeviceCode').upsert('the-code', { jti: 'the-code', userCode: 'the-alias' }, 60);
  const [{ payload, ...columns }] = await db.unscoped.oauthRecord.findMany();
  expect(JSON.stringify(columns) + Buffer.from(payload).toString('latin1')).not.toContain('the-');
  expect(await storeOf('DeviceCode').findByUserCode('the-alias')).toMatchObject({ jti: 'the-code' });
  expect(await storeOf('AccessToken').find('the-code')).toBeUndefined();
});

test('clients that nobody consented to are capped and expire, and the others stay', async () => {
  const clients = storeOf('Client');
  const known = async () =>
    (await Promise.all(['used', 'oldest', 'last', 'extra'].map((id) => clients.find(id)))).flatMap(
      (each) => each?.client_id ?? [],
    );
  const register = (id) => ((nowMs += 1000), clients.upsert(id, { client_id: id }));
  await register('used');
  await keepClient(deps, db.unscoped, 'used');
  await register('oldest');
  await db.unscoped.$executeRaw`
    INSERT INTO oauth_records (model, digest, payload, expires_at)
    SELECT 'Client', n::text, '', ${new Date(nowMs + 8 * DAY_MS)} FROM generate_series(3, ${MAX_UNUSED}::int) n`;
  await register('last');
  expect(await known()).toEqual(['used', 'oldest', 'last']);
  await register('extra');
  expect(await known()).toEqual(['used', 'last', 'extra']);
  nowMs += 7 * DAY_MS;
  expect(await known()).toEqual(['used']);
});

test.each(['Interaction', 'DeviceCode'])('strangers cannot store any number of %s records', async (model) => {
  await db.unscoped.$executeRaw`
    INSERT INTO oauth_records (model, digest, payload, expires_at)
    SELECT ${model}, n::text, '', ${new Date(nowMs)} FROM generate_series(1, ${MAX_UNUSED}::int) n`;
  await storeOf(model).upsert('newest', { jti: 'newest' }, 60);
  expect(await db.unscoped.oauthRecord.count({ where: { model } })).toBe(MAX_UNUSED);
  expect(await storeOf(model).find('newest')).toEqual({ jti: 'newest' });
});
