import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseConnectionString } from './connection-string.ts';

test('a URL gives its fields, with defaults that owe nothing to the environment', () => {
  expect(parseConnectionString(' PostgreSQL://ann@DB.test?schema=shop&connection_limit=5\r\n')).toEqual({
    ...{ host: 'db.test', port: 5432, user: 'ann', password: '', database: 'ann' },
    ...{ schema: 'shop', tls: 'unstated' },
  });
  expect(parseConnectionString('postgres://a:b@[::1]:6432/c?sslmode=require')).toMatchObject({
    port: 6432,
    tls: 'required',
  });
});

test('any encoded user and password come back as they were', async () => {
  const text = fc.string({ unit: 'grapheme', minLength: 1 }).filter((part) => !part.includes('\0'));
  await fc.assert(
    fc.property(text, text, (user, password) => {
      const url = `postgres://${encodeURIComponent(user)}:${encodeURIComponent(password)}@db.test/shop`;
      expect(parseConnectionString(url)).toMatchObject({ user, password, host: 'db.test', database: 'shop' });
    }),
    { seed: 1 },
  );
});

test.each([
  'postgres:///shop',
  'postgres://db.test/shop',
  'postgres://ann:hunter2@%2Ftmp%2Fnothing/shop',
  'postgres://ann:hunter2@a.test,b.test/shop',
  'postgres://ann:hunter2#x@db.test/shop',
  'postgres://ann:x@hunter2/y@db.test/shop',
  'postgres://ann:hunter2%@db.test/shop',
  'postgres://ann%00options%00x:hunter2@db.test/shop',
  ...'host=x Host=x port=1 sslrootcert=x sslcert=x sslkey=x passfile=x service=x options=x sslmode=no-verify schema=%00'
    .split(' ')
    .map((option) => `postgres://ann:hunter2@db.test/shop?${option}`),
])('%s is refused without being quoted', (url) => {
  expect(() => parseConnectionString(url)).toThrow(/^The connection string (?!.*hunter2)/);
});
