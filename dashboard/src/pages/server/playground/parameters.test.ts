import { expect, test } from 'vitest';
import { Values } from '../../../ui/values.ts';
import { listParameters, readArguments } from './parameters.ts';

function read(properties, ...typed) {
  const data = new FormData();
  for (const [index, text] of typed.entries()) data.set(`argument-${index}`, text);
  return readArguments(listParameters({ type: 'object', properties }), new Values(data));
}

test('each argument has the type that its schema gives, and an empty field is left out', () => {
  const properties = {
    zip: { type: 'string' },
    count: { type: 'integer' },
    dry: { type: 'boolean' },
    level: { enum: ['1', 1, null] },
    tags: { type: 'array' },
    note: { type: 'string' },
    anything: true,
  };
  expect(read(properties, ' 007 ', '0', '1', '1', '["a"]', '', 'null')).toEqual({
    zip: ' 007 ',
    count: 0,
    dry: false,
    level: 1,
    tags: ['a'],
    anything: null,
  });
});

test('broken JSON names its field', () => {
  expect(() => read({ tags: { type: 'array' } }, 'a, b')).toThrow('tags must be JSON');
});

test.each([undefined, null, 3])('properties of %s give no field', (properties) => {
  expect(listParameters({ properties })).toEqual([]);
});
