import { initMCPFusion } from '@mcpfusion/core';
import { Ajv2020 } from 'ajv/dist/2020.js';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { serve } from './fixtures/serve.ts';
import { compileJsonSchema } from './json-schema.ts';

const f = initMCPFusion();

test.each([
  [{ type: ['integer', 'null'] }, [1, null], [1.5, '1']],
  [{ enum: [1, { a: 1, b: 2 }] }, [1, { b: 2, a: 1 }], ['1', {}]],
  [{ const: null }, [null], [0]],
  [{ minimum: 0, exclusiveMaximum: 2 }, [0, 'text'], [-1, 2]],
  [{ exclusiveMinimum: 0, maximum: 2 }, [2], [0, 3]],
  [{ multipleOf: 0.01 }, [0.07, 19.99], [0.075]],
  [{ minLength: 2, maxLength: 2 }, ['😀😀', 5], ['😀', 'abc']],
  [{ pattern: '^\\d\\-\\d$' }, ['1-2', 5], ['12']],
  [{ required: ['constructor'] }, [{ constructor: 1 }, []], [{}]],
  [
    { properties: { a: false }, patternProperties: { '^x': { type: 'number' } }, additionalProperties: false },
    [{ x1: 1 }],
    [{ a: 1 }, { x1: '' }, { toString: 1 }],
  ],
  [
    { propertyNames: { maxLength: 1 }, minProperties: 1, dependentRequired: { a: ['b'] } },
    [{ a: 1, b: 1 }],
    [{}, { ab: 1 }, { a: 1 }],
  ],
  [
    { prefixItems: [{ type: 'string' }], items: { type: 'number' }, maxItems: 2 },
    [[], ['a', 1]],
    [[1], ['a', 'b'], ['a', 1, 2]],
  ],
  [{ uniqueItems: true, contains: { const: 1 } }, [[1, '1']], [[1, 1], [2]]],
  [{ oneOf: [{ type: 'number' }, { type: 'integer' }] }, [1.5], [1, '']],
  [{ allOf: [{ anyOf: [{ const: 1 }, { const: 2 }] }, { not: { const: 2 } }] }, [1], [2, 3]],
  [JSON.parse('{"if":{"type":"string"},"then":{"minLength":1},"else":{"const":0}}'), ['a', 0], ['', 1]],
  [{ $ref: '#/$defs/a~1b', $defs: { 'a/b': { type: 'array', items: { $ref: '#' } } } }, [[[], [[]]]], [[[1]]]],
])('%j accepts %j and refuses %j', (schema, good, bad) => {
  const check = compileJsonSchema(schema);
  for (const value of [...good, ...bad]) {
    const problems = [];
    const expected = good.includes(value);
    expect([check(value), check(value, { path: [], problems }), problems.length === 0]).toEqual([
      expected,
      expected,
      expected,
    ]);
  }
});

test.each([
  { unevaluatedProperties: false },
  { $ref: 'https://example.com/a' },
  { $ref: '#/nowhere' },
  { type: 'file' },
  { items: [{}] },
  { exclusiveMinimum: true },
])('%j cannot be enforced, and is refused where it is declared', (schema) =>
  expect(() => f.query('t').withSchema('value', schema)).toThrow(TypeError),
);

test('agrees with zod on the JSON Schema that zod writes', async () => {
  const schema = z.union([
    z.strictObject({ a: z.int().min(0), b: z.string().optional() }),
    z.array(z.union([z.boolean(), z.null(), z.record(z.string(), z.number())])).max(2),
  ]);
  const check = compileJsonSchema(z.toJSONSchema(schema));
  const leaf = fc.constantFrom(-1, 0, 1.5, '', true, null);
  const object = fc.dictionary(fc.constantFrom('a', 'b', 'c'), leaf);
  const values = fc.oneof(leaf, object, fc.array(fc.oneof(leaf, object), { maxLength: 3 }));
  await fc.assert(
    fc.property(values, (value) => {
      expect(check(value)).toBe(schema.safeParse(value).success);
    }),
    { seed: 5, numRuns: 2000 },
  );
});

test("references still resolve inside the tool's listed schema", () => {
  const tree = (type) => ({
    properties: { leaf: { $ref: '#/$defs/leaf' }, child: { $ref: '#' } },
    $defs: { leaf: { type } },
  });
  const tool = f
    .query('t')
    .withSchema('a/b', tree('string'))
    .withSchema('c', tree('number'))
    .handle(() => {});
  const check = compileJsonSchema(serve(tool).manifest.tools[0].listing.inputSchema);
  expect(check({ 'a/b': { child: { leaf: 'x' } }, c: { child: { leaf: 1 } } })).toBe(true);
  expect(check({ 'a/b': { child: { leaf: 1 } }, c: {} })).toBe(false);
});

test('a value with many faults gets a short error', async () => {
  const { call } = serve(
    f
      .query('t')
      .withArray('list', 'string')
      .handle(() => {}),
  );
  expect((await call('t', { list: Array.from({ length: 50_000 }, () => 1) })).text.match(/<field/g)).toHaveLength(20);
});

test('gives the verdicts of Ajv on random schemas and values', async () => {
  const key = fc.constantFrom('a', 'b', 'ab');
  const count = fc.nat(3);
  const scalar = fc.constantFrom(null, true, 0, 1, 2, 1.5, -1, '', 'a', 'ab', '😀');
  const { schema, value } = fc.letrec((tie) => {
    const inner = tie('schema');
    const several = fc.array(inner, { minLength: 1, maxLength: 2 });
    const keywords = Object.entries({
      type: fc.constantFrom('string', 'number', 'integer', 'boolean', 'null', 'array', 'object'),
      enum: fc.uniqueArray(scalar, { minLength: 1, maxLength: 3 }),
      const: scalar,
      pattern: fc.constantFrom('^a', 'b$'),
      multipleOf: fc.constantFrom(0.5, 2),
      uniqueItems: fc.boolean(),
      required: fc.uniqueArray(key),
      dependentRequired: fc.dictionary(key, fc.uniqueArray(key)),
      properties: fc.dictionary(key, inner),
      patternProperties: fc.record({ '^a': inner }),
      ...Object.fromEntries(
        [
          ['minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength', count],
          ['minItems maxItems minProperties maxProperties', count],
          ['items contains additionalProperties propertyNames not if then else', inner],
          ['prefixItems allOf anyOf oneOf', several],
        ].flatMap(([names, arbitrary]) => names.split(' ').map((name) => [name, arbitrary])),
      ),
    }).map(([name, arbitrary]) => arbitrary.map((given) => [name, given]));
    const object = fc.array(fc.oneof(...keywords), { minLength: 1, maxLength: 3 }).map(Object.fromEntries);
    const plain = { noNullPrototype: true };
    return {
      schema: fc.oneof({ maxDepth: 3 }, fc.boolean(), { arbitrary: object, weight: 9 }),
      value: fc.oneof(
        { maxDepth: 2 },
        scalar,
        fc.array(tie('value'), { maxLength: 3 }),
        fc.dictionary(key, tie('value'), plain),
      ),
    };
  });
  const ajv = new Ajv2020({ strict: false, allErrors: true });
  for (const [drawn, values] of await fc.sample(fc.tuple(schema, fc.array(value, { minLength: 10 })), {
    seed: 1,
    numRuns: 200,
  })) {
    const verdicts = (check) => ({ drawn, values, passed: values.map((each) => check(each)) });
    expect(verdicts(compileJsonSchema(drawn))).toEqual(verdicts(ajv.compile(drawn)));
  }
});
