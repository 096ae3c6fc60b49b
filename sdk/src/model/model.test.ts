import { createPresenter, defineModel, initMCPFusion } from '@mcpfusion/core';
import { expect, test } from 'vitest';
import { readResponse } from '../response/read.ts';
import { serve } from '../tool/fixtures/serve.ts';

const f = initMCPFusion();
const show = (model, data) => readResponse(createPresenter('P').schema(model).make(data));

const Address = defineModel('Address', (m) => {
  m.casts({ city: m.string(), verified: m.boolean(), geohash: m.string() });
  m.guarded(['verified']);
  m.hidden(['geohash']);
});
const User = defineModel('User', (m) => {
  m.casts({
    name: m.string('Full name').alias('full_name').examples(['Ada']),
    plan: m.enum('What they pay for', ['free', 'pro']).default('free'),
    role: m.string(),
    password: m.string('Never shown'),
    address: m.object('Where they live', Address.fields),
    extra: m.json().label('Free-form'),
  });
  m.timestamps();
  m.hidden(['password', 'token']);
  m.guarded(['role']);
  m.fillable({ create: ['name', 'plan', 'role'], update: ['name', 'address', 'role'], broken: ['nickname'] });
});

test('a Model describes itself', () => {
  expect(User).toMatchObject({
    name: 'User',
    hidden: ['password', 'token'],
    guarded: ['role'],
    defaults: { plan: 'free' },
  });
  expect(User.input.create).toEqual(['name', 'plan']);
  expect(Object.keys(User.schema)).toEqual(expect.arrayContaining(['created_at', 'updated_at']));
  expect(User.toApi({ name: 'Ada', plan: undefined, role: null })).toEqual({ full_name: 'Ada', role: null });
});

test.each([
  ['string', ['a', null, undefined], [1, {}]],
  ['text', ['a', null], [[]]],
  ['uuid', ['not checked'], [7]],
  ['date', ['whenever', null], [7]],
  ['timestamp', ['whenever'], [7]],
  ['number', [0, null, undefined], ['1', Number.NaN]],
  ['boolean', [false, undefined], [null, 0]],
  ['id', [1], [undefined, null, '1']],
])('the cast %s takes %j and refuses %j', (kind, good, bad) => {
  const model = defineModel('M', (m) => m.casts({ value: m[kind](), other: m.string() }));
  for (const value of good) expect(show(model, { value, other: '' }).data).toEqual({ value, other: '' });
  for (const value of bad) expect(() => show(model, { value })).toThrow('field "value"');
});

test('a new column stays inside until it is declared, and hidden names go at every depth, cast or not', () => {
  const row = {
    name: 'Ada',
    password: 'p',
    added_by_migration: 1,
    created_at: new Date(0),
    address: { city: 'Oslo', geohash: 'u4', zip: '1' },
    extra: [{ deep: { token: 't', kept: 1 } }],
  };
  expect(show(User, row).data).toEqual({
    name: 'Ada',
    created_at: '1970-01-01T00:00:00.000Z',
    address: { city: 'Oslo' },
    extra: [{ deep: { kept: 1 } }],
  });
  expect(show({ ...User.schema }, row).data).not.toHaveProperty('password');
});

test('a field may be named like a member of every object', () => {
  const model = defineModel('Car', (m) => m.casts({ constructor: m.string(), valueOf: m.number() }));
  expect(show(model, [{ constructor: 'Lotus' }, { valueOf: 1 }]).data).toEqual([
    { constructor: 'Lotus' },
    { valueOf: 1 },
  ]);
});

test('the labels of visible fields become rules', () => {
  expect(show(User, { name: 'Ada' }).systemRules).toEqual([
    'name: Full name',
    'plan: What they pay for',
    'address: Where they live',
    'extra: Free-form',
  ]);
});

test('fromModel requires the fields of "create", makes other profiles optional, and admits no guarded field', async () => {
  const { call, manifest } = serve(
    ['create', 'update'].map((profile) =>
      f
        .action(profile)
        .fromModel(User, profile)
        .handle((input) => input),
    ),
  );
  expect(manifest.tools[0].listing.inputSchema).toEqual({
    type: 'object',
    properties: {
      name: { type: 'string', description: 'Full name', examples: ['Ada'] },
      plan: { type: 'string', enum: ['free', 'pro'], description: 'What they pay for' },
    },
    required: ['name', 'plan'],
    additionalProperties: false,
  });
  expect((await call('create', { name: 'Ada' })).text).toContain('<field name="plan">Missing.');
  expect((await call('update', {})).data).toEqual({});
  expect((await call('update', { role: 'admin' })).text).toContain('Unknown keys: "role"');
  expect((await call('update', { address: { city: 'Oslo' } })).data).toEqual({ address: { city: 'Oslo' } });
  expect((await call('update', { address: { verified: true } })).text).toContain('<field name="address.verified">');
});

test('a tool that takes its input from a Model keeps its hidden names even without a Presenter', async () => {
  const { call } = serve(
    f
      .action('save')
      .fromModel(User, 'update')
      .handle(() => ({ name: 'Ada', password: 'p' })),
  );
  expect((await call('save')).data).toEqual({ name: 'Ada' });
});

test('a wrong profile is refused where the tool is defined', () => {
  expect(() => f.action('a').fromModel(User, 'filter')).toThrow('no fillable profile "filter"');
  expect(() => f.action('a').fromModel(User, 'broken')).toThrow('"nickname"');
});
