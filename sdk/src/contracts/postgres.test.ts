import pg from 'pg';
import { expect, test } from 'vitest';
import { jsonTypes } from './postgres.ts';

const { JSON: JSON_OID, JSONB } = pg.types.builtins;
const JSONB_ARRAY = 3807;
const read = (oid, text) => jsonTypes(pg.types).getTypeParser(oid)(text);

test('a whole number in JSON that a double would round keeps its digits', () => {
  const text = '{"id": 9007199254740993, "ids": [-9007199254740993], "safe": 9007199254740991, "mass": 1e30}';
  const value = { id: '9007199254740993', ids: ['-9007199254740993'], safe: 9007199254740991, mass: 1e30 };
  expect(read(JSON_OID, text)).toEqual(value);
  expect(read(JSONB, text)).toEqual(value);
  expect(read(JSONB, '9007199254740993')).toBe('9007199254740993');
  expect(read(JSONB_ARRAY, '{9007199254740993,1}')).toEqual(['9007199254740993', 1]);
});
