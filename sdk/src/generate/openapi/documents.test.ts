import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { json, load, object, plan, ref, single, string } from '../fixtures/load.ts';
import { renderPlan } from '../render.ts';
import { literal } from '../source.ts';

const range = (length) => Array.from({ length }, (_, index) => index);
const operations = (list) => ({ paths: Object.fromEntries(list.map((get, index) => [`/p${index}/{id}`, { get }])) });
const names = (document, settings?) => plan(document, settings).tools.map(({ id }) => id.replace('.', '_'));

describe('names', () => {
  test('end with the operationId, or else tell the method and path', () => {
    const tags = ['Pet Store'];
    const long = 'x'.repeat(60);
    const ids = ['listPets', 'listPets', 'pet_store_get', 'pets/find.all', long, undefined];
    expect(names(operations(ids.map((operationId) => ({ operationId, tags }))))).toEqual([
      'pet_store_listPets',
      'pet_store2_listPets',
      'pet_store_get',
      'pet_store_pets_find_all',
      `ore_${long}`,
      'pet_store_get_p5_by_id',
    ]);
  });

  test('are always valid and distinct', async () => {
    const text = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.constantFrom('a', 'a_b', 'b'),
      fc.nat(80).map((n) => 'n'.repeat(n)),
    );
    const operation = fc.record({ operationId: text, tags: fc.array(text, { maxLength: 1 }) });
    await fc.assert(
      fc.property(fc.array(operation, { maxLength: 30, size: 'max' }), (list) => {
        const listed = names(operations(list));
        expect(new Set(listed).size).toBe(list.length);
        for (const name of listed) expect(name).toMatch(/^[\w-]{1,64}$/);
      }),
      { seed: 1 },
    );
  });

  test('do not depend on the tags that are chosen', () => {
    const document = operations([
      { operationId: 'get', tags: ['A'] },
      { operationId: 'get', tags: ['A', 'B'] },
    ]);
    expect(names(document, { tags: ['b'] })).toEqual(names(document).slice(1));
    expect(() => plan(document, { tags: ['C'] })).toThrow('tags are: A, B');
  });
});

describe("a contract's text", () => {
  test('stays text wherever it stands', async () => {
    const attack =
      '\'"`*/${(globalThis.broken = 1)}\\\n\u2028\u202e\'+(globalThis.broken=1)+\'"+(globalThis.broken=1)+"';
    const field = { type: 'string', description: attack, enum: [attack], default: attack, format: attack };
    const schema = object({ [attack]: field, ['__proto__']: field, constructor: field }, { required: [attack] });
    const { files, send, tools } = await load(
      single(
        'post',
        "/a'`${x}",
        {
          operationId: attack,
          tags: [`../../${attack}`],
          summary: attack,
          parameters: [{ name: attack, in: 'query', schema: field }],
          requestBody: json(schema),
          responses: { 200: json({ $ref: `#/components/schemas/${encodeURIComponent(attack.replace('/', '~1'))}` }) },
          security: [{}, { [attack]: [] }],
        },
        {
          components: {
            schemas: { [attack]: schema },
            securitySchemes: { [attack]: { type: 'oauth2', description: attack } },
          },
        },
      ),
    );
    const request = await send(tools[0].id, { x: '1', [attack]: attack, body: { [attack]: attack } });
    expect([...new URL(request.url).searchParams]).toEqual([[attack, attack]]);
    expect(globalThis).not.toHaveProperty('broken');
    for (const [path, text] of files) {
      expect(path).toMatch(/^(tools\/)?[a-z\d-]+\.ts$/);
      expect(text).not.toMatch(/[\u2028\u202e]/);
    }
  });

  test('is the same value once written as a literal', async () => {
    await fc.assert(
      fc.property(fc.jsonValue({ stringUnit: 'binary' }), (value) => {
        // oxlint-disable-next-line typescript/no-implied-eval
        expect(JSON.stringify(new Function(`return ${literal(value)}`)())).toBe(JSON.stringify(value));
      }),
      { seed: 1, numRuns: 500, examples: [[JSON.parse('{"__proto__":{"a":1}}')], ['\\"'], ['\\\\"']] },
    );
  });
});

test('what cannot be generated is listed with the reason, and the rest is generated', () => {
  const body = (schema) => ({ post: { requestBody: json(schema) } });
  const { tools, skipped } = plan({
    paths: {
      '/fine': { get: {} },
      '/remote': body({ $ref: 'https://schemas.invalid/pet.json' }),
      '/file': body({ $ref: './pet.yaml#/Pet' }),
      '/dangling': body(ref('Gone')),
      '/circle': { $ref: '#/paths/~1circle' },
      '/digest': { get: { security: [{ digest: [] }] } },
      '/search': { get: { requestBody: { required: true, ...json({}) } } },
      '/a/../b': { get: {} },
      '.evil.invalid/': { get: {} },
    },
    webhooks: { paid: {} },
    components: { securitySchemes: { digest: { type: 'http', scheme: 'digest' } } },
  });
  expect(tools.map(({ id }) => id)).toEqual(['get_fine']);
  expect(Object.fromEntries(skipped.map(({ what, reason }) => [what, reason]))).toEqual({
    'POST /remote': expect.stringContaining('never opened'),
    'POST /file': expect.stringContaining('never opened'),
    'POST /dangling': expect.stringContaining('does not exist'),
    '/circle': expect.stringContaining('circle'),
    'GET /digest': expect.stringContaining('"digest"'),
    'GET /search': expect.stringContaining('cannot carry'),
    'GET /a/../b': expect.stringContaining('elsewhere'),
    '.evil.invalid/': expect.stringContaining('must begin'),
    'Webhooks (paid)': expect.any(String),
  });
});

test.each([
  ['a: [', /not valid JSON or YAML.*a: \[/s],
  ['', /not valid|not an OpenAPI/],
  ['title: x', /not an OpenAPI document/],
  ['openapi: 4.0.0', /4\.0\.0 is not supported/],
  ['['.repeat(100_000), /not valid/],
])('a file that is no document is refused (%#)', (text, message) => {
  expect(() => plan(text)).toThrow(message);
});

describe('a document that multiplies', () => {
  const using = (schemas) =>
    single(
      'post',
      '/a',
      { requestBody: json(ref('S0')), responses: { 200: json(ref('S0')) } },
      { components: { schemas } },
    );
  const levels = (count, level) =>
    Object.fromEntries(range(count + 1).map((n) => [`S${n}`, n < count ? level(ref(`S${n + 1}`)) : string]));
  const size = (files) => [...files.values()].join('').length;

  test('by references gives a small connector that runs', async () => {
    const { files, send } = await load(
      using(levels(60, (next) => object(Object.fromEntries(range(10).map((n) => [`p${n}`, next]))))),
    );
    expect(size(files)).toBeLessThan(100_000);
    expect(await (await send('run', { p1: { p2: { p3: { p4: {} } } } })).text()).toContain('p4');
  });

  test('by unions is read once', () => {
    expect(plan(using(levels(30, (next) => ({ oneOf: [next, { ...next }, { ...next }] })))).tools).toHaveLength(1);
  });

  test('by aliases is never expanded', () => {
    const anchors = range(40).map(
      (n) => `  - &a${n + 1} { properties: { a: *a${n}, b: *a${n}, c: *a${n} }, example: [*a${n}, *a${n}] }`,
    );
    const text = `openapi: 3.0.0\nx-all:\n  - &a0 { type: string }\n${anchors.join('\n')}
paths: { /a: { post: { requestBody: &b { content: { application/json: { schema: *a40 } } }, responses: { 200: *b } } } }`;
    expect(size(renderPlan(plan(text)))).toBeLessThan(100_000);
  });

  test('past the budget is refused', () => {
    const everyone = range(40).map((n) => ref(`S${n}`));
    expect(() =>
      plan(using(Object.fromEntries(range(30).map((n) => [`S${n}`, { allOf: everyone.slice(0, 30) }])))),
    ).toThrow('expand too far');
    const parameters = range(3000).map((n) => `{ name: p${n}, in: query }`);
    const paths = range(3000).map((n) => `  /p${n}: *item`);
    expect(() =>
      plan(
        `openapi: 3.0.0\nx-item: &item { get: { parameters: [${parameters.join()}] } }\npaths:\n${paths.join('\n')}`,
      ),
    ).toThrow('expand too far');
  });
});

test('a malformed part never crashes the generator', async () => {
  const words =
    'type properties items allOf oneOf $ref enum required schema content name in style parameters requestBody responses 200 application/json security servers url tags object array string query path header body formData #/paths'.split(
      ' ',
    );
  const word = fc.constantFrom(...words);
  const { node } = fc.letrec((tie) => ({
    node: fc.oneof(
      { maxDepth: 4 },
      word,
      fc.constantFrom(null, true, 1),
      fc.array(tie('node'), { maxLength: 3 }),
      fc.dictionary(word, tie('node'), { maxKeys: 6 }),
    ),
  }));
  await fc.assert(
    fc.property(node, node, fc.boolean(), (part, schema, swagger) => {
      const put = {
        parameters: [{ name: 'a', in: 'query', schema }],
        requestBody: json(schema),
        responses: { 200: json(schema) },
      };
      const document = {
        openapi: swagger ? '2.0' : '3.0.0',
        servers: part,
        security: part,
        paths: { '/a': part, '/b': { post: part, put } },
      };
      expect(renderPlan(plan(document)).has('index.ts')).toBe(true);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
