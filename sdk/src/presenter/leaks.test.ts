import { createPresenter, defineModel, initMCPFusion } from '@mcpfusion/core';
import { expect, test } from 'vitest';
import * as z from 'zod';
import * as mini from 'zod/mini';
import { z as z3 } from 'zod/v3';
import { textsOf } from '../response/read.ts';
import { serve } from '../tool/fixtures/serve.ts';

const f = initMCPFusion();
const SECRET = 'hunter2';
const shownBy = (presenter, data) => textsOf(presenter.make(data)).join('\n');
const row = { name: 'ada', password: SECRET };
const loose3 = z3.object({ name: z3.string() }).passthrough();
const looseMini = mini.looseObject({ name: mini.string() });

test.each([
  ['zod 3: a default', loose3.default({ name: '' }), row],
  ['zod 3: a union', z3.union([z3.string(), loose3]), row],
  ['zod 3: a record', z3.record(loose3), { a: row }],
  ['zod 3: a tuple', z3.tuple([loose3]), [row]],
  ['zod 3: a refinement', loose3.refine(() => true), row],
  ['zod 3: a lazy schema', z3.lazy(() => loose3), row],
  ['zod 3: an intersection', loose3.and(z3.object({})), row],
  ['zod 3: a pipe', z3.any().pipe(loose3), row],
  ['zod 3: a brand', loose3.brand(), row],
  ['zod/mini: an array', mini.array(looseMini), [row]],
  ['zod/mini: an optional', mini.optional(looseMini), row],
  ['zod/mini: a record', mini.record(mini.string(), looseMini), { a: row }],
  ['zod 4: an id with a slash', z.object({ a: z.looseObject({ name: z.string() }).meta({ id: 'a/b' }) }), { a: row }],
])('a loose object is stripped inside %s', (_name, schema, value) => {
  const shown = shownBy(createPresenter('P').schema({ value: schema }), { value });
  expect(shown).toContain('ada');
  expect(shown).not.toContain(SECRET);
});

test.each([
  ['itself', (tree) => z3.object({ name: z3.string(), next: z3.lazy(tree).optional() }).passthrough()],
  [
    'a new copy of itself',
    function make() {
      return z3.object({ name: z3.string(), next: z3.lazy(make).optional() }).passthrough();
    },
  ],
])('a zod 3 schema that holds %s is stripped at every depth', (_name, make) => {
  const tree = make(() => tree);
  const shown = shownBy(createPresenter('P').schema(tree), { ...row, next: { ...row, next: { ...row, next: row } } });
  expect(shown.match(/ada/g)).toHaveLength(4);
  expect(shown).not.toContain(SECRET);
});

test("a zod 3 transform's result is kept", () => {
  const schema = z3.object({ name: z3.string() }).transform(({ name }) => ({ title: name }));
  expect(JSON.parse(shownBy(createPresenter('P').schema(schema), row))).toEqual({ title: 'ada' });
});

test('a schema that cannot say which fields it declares is refused', () => {
  const opaque = { '~standard': { vendor: 'other', validate: (value) => ({ value }) } };
  expect(() => createPresenter('P').schema(opaque)).toThrow(/which fields/);
});

test.each([
  ['zod 3', z3.object({ role: z3.enum(['admin']) })],
  ["an author's own message", z.object({ role: z.enum(['admin'], { error: ({ input }) => `bad: ${String(input)}` }) })],
])('a refusal names the field and never quotes its value, with %s', async (_name, schema) => {
  const tool = f
    .query('get')
    .returns(createPresenter('P').schema(schema).redactPII(['role']))
    .handle(() => ({ role: SECRET }));
  const { text } = await serve(tool).call('get');
  expect(text).toContain('field "role"');
  expect(text).not.toContain(SECRET);
});

const Account = defineModel('Account', (m) => {
  m.casts({ name: m.string(), passwordHash: m.string().alias('password_hash') });
  m.hidden(['passwordHash', 'password']);
  m.fillable({ filter: ['name'] });
});

test("a hidden field is hidden under the backend's name for it too", async () => {
  const reply = { name: 'ada', password_hash: SECRET };
  const { data } = await serve(
    f
      .query('get')
      .fromModel(Account, 'filter')
      .handle(() => reply),
  ).call('get');
  expect(data).toEqual({ name: 'ada' });
  expect(shownBy(createPresenter('P').schema(Account).unchecked(), reply)).not.toContain(SECRET);
});

test('without a Presenter, the hidden names of nested and spread Models are dropped too', async () => {
  const Team = defineModel('Team', (m) => {
    m.casts({ title: m.string(), owner: m.object('', Account.schema) });
    m.fillable({ filter: ['title'] });
  });
  const Admin = defineModel('Admin', (m) => {
    m.casts({ ...Account.schema });
    m.fillable({ filter: ['name'] });
  });
  for (const model of [Team, Admin]) {
    const { data } = await serve(
      f
        .query('get')
        .fromModel(model, 'filter')
        .handle(() => ({ owner: row })),
    ).call('get');
    expect(data).toEqual({ owner: { name: 'ada' } });
  }
});

test("an ORM's row is read as its JSON by a Presenter that strips only its embeds", () => {
  class Row {
    constructor(dataValues) {
      this.dataValues = dataValues;
    }
    get owner() {
      return this.dataValues.owner;
    }
    toJSON() {
      return this.dataValues;
    }
  }
  const presenter = createPresenter('Team').embed('owner', createPresenter('Account').schema(Account));
  expect(JSON.parse(shownBy(presenter, new Row({ id: 1, owner: row })))).toEqual({ id: 1, owner: { name: 'ada' } });
  expect(shownBy(presenter, [[{ owner: row }]])).not.toContain(SECRET);
});
