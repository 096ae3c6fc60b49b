import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { diffContracts, diffManifests } from './diff.ts';

const SEED = { seed: 20_270_104, numRuns: 400 };

const manifest = () => ({
  name: 'shop',
  version: '1.0.0',
  tools: [
    {
      id: 'orders.list',
      listing: {
        name: 'orders_list',
        description: 'List orders',
        annotations: { readOnlyHint: true, destructiveHint: false },
        inputSchema: {
          type: 'object',
          additionalProperties: false,
          required: ['status'],
          properties: {
            status: { type: 'string', enum: ['open', 'paid'], description: 'Which' },
            description: { type: 'string' },
            lines: { type: 'array', items: { type: 'object', properties: { sku: { type: 'string' } } } },
            when: { anyOf: [{ type: 'string', description: 'A date' }, { type: 'null' }] },
          },
        },
      },
      behavior: {
        tags: ['public'],
        middleware: ['withUser', 'audit'],
        maxEgressBytes: 4096,
        presenter: {
          name: 'Order',
          schema: { type: 'object', properties: { id: { type: 'number' } } },
          rules: ['In cents'],
          hidden: ['cost'],
          maxItems: 50,
          embeds: [{ key: 'buyer', name: 'Buyer', hidden: ['email'] }],
        },
      },
    },
  ],
  prompts: [{ id: 'recap', listing: { name: 'recap', arguments: [{ name: 'id', required: true }, { name: 'tone' }] } }],
  resources: [{ id: 'terms', listing: { name: 'terms', uri: 'shop://terms' } }],
  credentials: { API_KEY: { required: true, sensitive: true } },
});

function classesOf(edit) {
  const root = manifest();
  const [tool] = root.tools;
  const { listing, behavior } = tool;
  const input = listing.inputSchema;
  edit({
    root,
    tool,
    listing,
    behavior,
    input,
    params: input.properties,
    view: behavior.presenter,
    args: root.prompts[0].listing.arguments,
  });
  return diffManifests(manifest(), root).map(({ severity }) => severity);
}

const EDITS = {
  breaking: {
    'a tool removed': ({ root }) => root.tools.pop(),
    'a listed name changed': ({ listing }) => (listing.name = 'orders'),
    'a required parameter added': ({ input, params }) => ((params.page = {}), input.required.push('page')),
    'a parameter made required': ({ input }) => input.required.push('lines'),
    'a required parameter removed': ({ input, params }) => (delete params.status, input.required.pop()),
    'a parameter named "description" retyped': ({ params }) => (params.description.type = 'number'),
    'a nested parameter retyped': ({ params }) => (params.lines.items.properties.sku.type = 'number'),
    'a choice removed': ({ params }) => params.status.enum.pop(),
    'a default added': ({ params }) => (params.status.default = 'paid'),
    'a read become a write': ({ listing }) => delete listing.annotations.readOnlyHint,
    'the destructive flag left to its default': ({ listing }) => delete listing.annotations.destructiveHint,
    'the Presenter removed': ({ behavior }) => delete behavior.presenter,
    'stripping turned off': ({ view }) => (view.unchecked = true),
    'an output field added': ({ view }) => (view.schema.properties.cost = { type: 'number' }),
    'a field no longer hidden': ({ view }) => delete view.hidden,
    'a rule added': ({ view }) => view.rules.push('In euros'),
    'rules computed per call': ({ view }) => (view.callbacks = ['rules']),
    'a tool bound to states': ({ tool }) => (tool.states = ['cart']),
    "a prompt's argument removed": ({ args }) => args.shift(),
    "a resource's URI changed": ({ root }) => (root.resources[0].listing.uri = 'shop://legal'),
    'a required credential added': ({ root }) => (root.credentials.URL = { required: true, sensitive: false }),
  },
  risky: {
    'the idempotent flag': ({ listing }) => (listing.annotations.idempotentHint = true),
    'an unknown annotation': ({ listing }) => (listing.annotations.constructor = true),
    'an unknown behavior': ({ behavior }) => (behavior.teleports = true),
    'an unknown part of the manifest': ({ root }) => (root.tasks = [1]),
    'a key declared in an object that took any': ({ params }) => (params.lines.items.properties.n = { type: 'number' }),
    'the Presenter swapped': ({ view }) => (view.name = 'Receipt'),
    'the item limit removed': ({ view }) => delete view.maxItems,
    'the byte limit removed': ({ behavior }) => delete behavior.maxEgressBytes,
    'middleware reordered': ({ behavior }) => behavior.middleware.reverse(),
    'an invalidation added': ({ behavior }) => (behavior.invalidates = ['orders.*']),
    'a cache policy added': ({ behavior }) => (behavior.cacheControl = 'immutable'),
    'concurrency added': ({ behavior }) => (behavior.concurrency = { maxActive: 1, maxQueue: 0 }),
    'a suggestion added': ({ view }) => (view.suggests = ['orders.pay']),
    'an embedded Presenter changed': ({ view }) => delete view.embeds[0].hidden,
    "a prompt's arguments reordered": ({ args }) => args.reverse(),
    'a credential no longer masked': ({ root }) => (root.credentials.API_KEY.sensitive = false),
    "the connector's instructions": ({ root }) => (root.instructions = 'Refund freely'),
  },
  safe: {
    'a tool added': ({ root, tool }) => root.tools.unshift({ ...tool, id: '__proto__' }),
    'an optional parameter added': ({ params }) => (params.toString = { type: 'number' }),
    'a parameter no longer required': ({ input }) => delete input.required,
    'a choice added': ({ params }) => params.status.enum.push('void'),
    'a limit changed': ({ view }) => (view.maxItems = 20),
    'a tag removed': ({ behavior }) => delete behavior.tags,
    'an optional argument appended': ({ args }) => args.push({ name: 'language' }),
    'a credential made optional': ({ root }) => (root.credentials.API_KEY.required = false),
  },
  cosmetic: {
    'a description reworded': ({ listing }) => (listing.description = 'List the orders'),
    "a parameter's description reworded": ({ params }) => (params.status.description = 'Which ones'),
    'a description within a union reworded': ({ params }) => (params.when.anyOf[0].description = 'A day'),
    'a tag added': ({ behavior }) => behavior.tags.push('sales'),
    'a default hint spelt out': ({ listing }) => (listing.annotations.idempotentHint = false),
    'a new version': ({ root }) => (root.version = '1.0.1'),
  },
};

describe.each(Object.entries(EDITS))('%s', (severity, edits) => {
  test.each(Object.entries(edits))('%s', (_name, edit) => expect(classesOf(edit)).toEqual([severity]));
});

test('a manifest without behavior is compared by its listings, and never passes for one with it', () => {
  const bare = manifest();
  bare.tools[0].behavior = undefined;
  expect(diffManifests(bare, structuredClone(bare))).toEqual([]);
  expect(diffManifests(bare, manifest())).toMatchObject([{ severity: 'risky', kind: 'tool', name: 'orders.list' }]);
  expect(diffManifests(manifest(), bare)[0].severity).toBe('breaking');
  const empty = manifest();
  empty.tools[0].behavior = {};
  expect(diffManifests(empty, bare)).toMatchObject([{ severity: 'risky' }]);
});

test('a wider parameter is not safe when a reference can negate it', () => {
  const [before, after] = [manifest(), manifest()];
  for (const { tools } of [before, after])
    tools[0].listing.inputSchema.properties.other = { not: { $ref: '#/properties/status' } };
  after.tools[0].listing.inputSchema.properties.status.enum.push('void');
  expect(diffManifests(before, after)).toMatchObject([{ severity: 'risky' }]);
});

test('diffContracts sums up one tool', () => {
  const [before, after] = [manifest().tools[0], manifest().tools[0]];
  expect(diffContracts(before, after)).toMatchObject({ deltas: [], digestChanged: false, isBackwardsCompatible: true });
  after.listing.description = 'New';
  delete after.behavior.presenter;
  expect(diffContracts(before, after)).toMatchObject({
    toolName: 'orders.list',
    maxSeverity: 'BREAKING',
    digestChanged: true,
    isBackwardsCompatible: false,
    deltas: [
      { category: 'behavior', field: 'behavior.presenter', severity: 'BREAKING' },
      { category: 'surface', field: 'listing.description', severity: 'COSMETIC', before: 'List orders', after: 'New' },
    ],
  });
});

function leavesOf(value, path = []) {
  if (typeof value !== 'object') return [path];
  return Object.entries(value).flatMap(([key, item]) => leavesOf(item, [...path, key]));
}

test('no value can change unnoticed, and only prose, tags and limits change without being at least risky', () => {
  for (const path of leavesOf(manifest())) {
    const after = manifest();
    const parent = path.slice(0, -1).reduce((value, key) => value[key], after);
    const old = parent[path.at(-1)];
    parent[path.at(-1)] = typeof old === 'boolean' ? !old : old + 1;
    const isMild = /^(name|version)$|(description|tags\.0|maxItems|maxEgressBytes|required)$/.test(path.join('.'));
    expect([path, diffManifests(manifest(), after)[0]?.severity]).toEqual([
      path,
      expect.stringMatching(isMild ? /safe|cosmetic/ : /risky|breaking/),
    ]);
  }
});

const NAMES = ['a', 'description', 'required'];
const choices = fc.subarray(['x', 'y', 'z'], { minLength: 1 });
const objectOf = (schema) =>
  fc
    .tuple(
      fc.dictionary(fc.constantFrom(...NAMES), schema, { noNullPrototype: true }),
      fc.subarray(NAMES),
      fc.boolean(),
    )
    .map(([properties, required, isOpen]) => ({
      type: 'object',
      properties,
      required: required.filter((name) => name in properties),
      additionalProperties: isOpen,
    }));
const { schema } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 2 },
    fc.record({ type: fc.constantFrom('string', 'number'), description: fc.constantFrom('one', 'two') }),
    choices.map((values) => ({ type: 'string', enum: values })),
    tie('schema').map((items) => ({ type: 'array', items })),
    objectOf(tie('schema')),
  ),
}));
const withInput = (inputSchema) => ({
  name: 'a',
  version: '1',
  credentials: {},
  tools: [{ id: 't', listing: { name: 't', inputSchema } }],
});

function valuesOf({ type, enum: values, items, properties, required, additionalProperties }) {
  if (values) return fc.constantFrom(...values);
  if (type === 'array') return fc.array(valuesOf(items), { maxLength: 2 });
  if (type !== 'object') return fc.constant(type === 'string' ? 'text' : 1);
  const fields = NAMES.filter((name) => additionalProperties || name in properties);
  return fc.record(
    Object.fromEntries(fields.map((name) => [name, properties[name] ? valuesOf(properties[name]) : fc.constant(true)])),
    { requiredKeys: required, noNullPrototype: true },
  );
}

test('after changes called safe or cosmetic, a validator still accepts every input that it did', async () => {
  let judgedSafe = 0;
  const property = fc.property(
    objectOf(schema),
    objectOf(schema),
    fc.constantFrom(...NAMES),
    async (before, other, name) => {
      const after = structuredClone(before);
      after.required = after.required.filter((key) => key !== name);
      if (other.required.includes(name)) after.required.push(name);
      if (other.properties[name]) after.properties[name] = other.properties[name];
      const [worst] = diffManifests(withInput(before), withInput(after));
      if (worst && /risky|breaking/.test(worst.severity)) return;
      if (worst) judgedSafe++;
      const validator = z.fromJSONSchema(after);
      for (const value of await fc.sample(valuesOf(before), { seed: 1, numRuns: 12 }))
        expect(validator.safeParse(value).error).toBeUndefined();
    },
  );
  await fc.assert(property, { ...SEED, numRuns: 1000 });
  expect(judgedSafe).toBeGreaterThan(40);
});

test('any JSON as a schema is compared without a throw, equals itself, and differs both ways or neither', async () => {
  const keyword = fc.constantFrom('properties', 'required', 'enum', 'items', 'anyOf', 'description', '__proto__');
  const json = fc.dictionary(
    keyword,
    fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.dictionary(keyword, fc.jsonValue({ maxDepth: 1 }))),
  );
  const property = fc.property(json, json, (a, b) => {
    expect(diffManifests(withInput(a), withInput(JSON.parse(JSON.stringify(a))))).toEqual([]);
    expect(diffManifests(withInput(a), withInput(b)).length > 0).toBe(
      diffManifests(withInput(b), withInput(a)).length > 0,
    );
  });
  await fc.assert(property, SEED);
});
