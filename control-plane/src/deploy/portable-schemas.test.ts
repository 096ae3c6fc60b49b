import { expect, test } from 'vitest';
import { toPortableSchema, withPortableSchemas } from './portable-schemas.ts';

const object = (properties, rest) => ({ type: 'object', properties, ...rest });

test('references are inlined, and keep what is said beside them', () => {
  const $defs = { 'a/b': { type: 'string', minLength: 1 } };
  const $ref = '#/$defs/a~1b';
  expect(toPortableSchema(object({ x: { $ref, description: 'X' }, y: { $ref, minLength: 2 } }, { $defs }))).toEqual({
    schema: object({ x: { ...$defs['a/b'], description: 'X' }, y: { minLength: 2, allOf: [$defs['a/b']] } }),
    problems: [],
  });
});

test('an array gets `items`, and data that looks like a schema is left alone', () => {
  const bare = { type: 'array' };
  const { schema } = toPortableSchema(object({ list: { ...bare, default: bare }, $ref: { const: { $ref: '#/x' } } }));
  expect(schema).toEqual(object({ list: { ...bare, default: bare, items: {} }, $ref: { const: { $ref: '#/x' } } }));
});

test('objects that must all hold become one', () => {
  const allOf = [object({ a: {} }, { required: ['a'] }), object({ b: {} })];
  expect(toPortableSchema({ type: 'object', allOf })).toEqual({
    schema: object({ a: {}, b: {} }, { required: ['a'] }),
    problems: [],
  });
});

const doubling = Object.fromEntries(
  Array.from({ length: 18 }, (_, i) => [
    i,
    i === 17 ? {} : object({ a: { $ref: `#/$defs/${i + 1}` }, b: { $ref: `#/$defs/${i + 1}` } }),
  ]),
);

test.each([
  ['a choice', { type: 'object', oneOf: [object({ a: {} }), object({ b: {} })] }, '"oneOf"'],
  ['a cycle', object({ next: { $ref: '#' } }), '"$ref"'],
  ['a remote reference', object({ a: { $ref: 'https://example.com/a.json' } }), '"$ref"'],
  ['an exponential schema', object({ a: { $ref: '#/$defs/0' } }, { $defs: doubling }), '"$ref"'],
])('%s is reported and unchanged', (_name, schema, problem) => {
  expect(toPortableSchema(schema)).toEqual({ schema, problems: [expect.stringContaining(problem)] });
});

test.each([
  ['one tool', 1, 2000],
  ['many tools', 50, 40],
])('inlining a long definition many times, in %s, adds only so much to a manifest', (_name, toolCount, references) => {
  const properties = Object.fromEntries(Array.from({ length: references }, (_, i) => [i, { $ref: '#/$defs/long' }]));
  const inputSchema = object(properties, { $defs: { long: { description: 'x'.repeat(10_000) } } });
  const manifest = { tools: Array.from({ length: toolCount }, (_, i) => ({ id: `t${i}`, listing: { inputSchema } })) };
  const portable = withPortableSchemas(manifest);
  expect(JSON.stringify(portable).length).toBeLessThan(JSON.stringify(manifest).length + 1_100_000);
  expect(portable.warnings.at(-1)).toContain('too large to inline');
});
