import { error, initMCPFusion, success } from '@mcpfusion/core';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { principal, serve } from '../tool/fixtures/serve.ts';

const f = initMCPFusion();

beforeEach(() => void vi.spyOn(console, 'error').mockImplementation(() => {}));
afterEach(() => vi.restoreAllMocks());

const FORMS = {
  derivation: (name) => f.middleware(async (ctx) => ({ trail: [...ctx.trail, name] })),
  classic: (name) => (ctx, _args, next) => (ctx.trail.push(name), next()),
  object:
    (name) =>
    async ({ ctx, next }) =>
      next({ trail: [...ctx.trail, name] }),
};

test.each(Object.entries(FORMS))('the %s form runs in every scope: global, router, tool', async (_form, make) => {
  const tool = f
    .router('a')
    .use(make('router'))
    .query('b')
    .use(make('own 1'))
    .use(make('own 2'))
    .handle((_input, ctx) => ctx.trail);
  const registry = f.registry().use(make('registry'));
  const { call } = serve(tool, { registry, middleware: [make('server')], contextFactory: () => ({ trail: [] }) });
  expect((await call('a.b')).data).toEqual(['server', 'registry', 'router', 'own 1', 'own 2']);
});

test('middleware, limits and hints belong to one action, whichever is registered first', async () => {
  const open = f.query('a.open').handle(() => 'x'.repeat(2000));
  const closed = f
    .mutation('a.closed')
    .egress(1024)
    .use(f.middleware(() => error('No', 'DENIED')))
    .handle(() => 'in');
  for (const tools of [
    [open, closed],
    [closed, open],
  ]) {
    const { call } = serve(tools);
    expect((await call('a.open')).text).toHaveLength(2000);
    expect((await call('a.closed')).text).toContain('DENIED');
  }
});

test.each([
  ['throws an error', f.middleware(() => Promise.reject(f.error('UNAUTHORIZED', 'Stop'))), 'UNAUTHORIZED'],
  ['returns an error', f.middleware(() => f.error('UNAUTHORIZED', 'Stop')), 'UNAUTHORIZED'],
  ['returns an answer', (_ctx, _args, _next) => success('cached'), 'cached'],
  [
    'crashes',
    () => {
      throw new Error('down');
    },
    'INTERNAL_ERROR',
  ],
  ['returns a plain Error', f.middleware(() => new Error('Not allowed')), 'Not allowed'],
  ['returns an HTTP response', f.middleware(() => new Response('s3cret', { status: 401 })), 'must return an object'],
  [
    'returns a refusal as MCP writes it',
    f.middleware(async () => ({ isError: true, content: [{ type: 'text', text: 'Stop' }] })),
    'Stop',
  ],
  ['derives false', f.middleware(() => false), 'must return an object'],
  ['returns fields without f.middleware', async (_ctx) => ({ user: 's3cret' }), 'use f.middleware()'],
])('the handler does not run after middleware that %s', async (_how, middleware, text) => {
  const handler = vi.fn();
  const result = await serve(f.query('t').use(middleware).handle(handler)).call('t');
  expect(result.text).toContain(text);
  expect(result.text).not.toContain('s3cret');
  expect(handler).not.toHaveBeenCalled();
});

test('classic middleware sees the arguments, the answer and what was thrown, and may change the answer', async () => {
  const wrap = async (_ctx, args, next) => {
    const answer = await next().catch((thrown) => success(`caught ${thrown.message}`));
    return { ...answer, content: [...answer.content, { type: 'text', text: args.id }] };
  };
  const tool = f
    .query('t')
    .withString('id')
    .use(wrap)
    .handle(({ id }) => {
      if (id === 'bad') throw new Error('it');
      return 'fine';
    });
  const { call } = serve(tool);
  expect((await call('t', { id: 'good' })).texts).toEqual(['fine', 'good']);
  expect((await call('t', { id: 'bad' })).texts).toEqual(['caught it', 'bad']);
  expect((await call('t', {})).texts).toEqual([expect.stringContaining('validation_error')]);
});

test('a forgotten "return next()" warns once; the answer stands if next was called, and the call fails if not', async () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const forgetful = async (_ctx, _args, next) => void next();
  const handler = vi.fn(() => 'ran');
  const { call } = serve([
    f.query('a').use(forgetful).handle(handler),
    f.query('b').use(forgetful).handle(handler),
    f
      .query('c')
      .use(async (_ctx, _args) => {})
      .handle(handler),
  ]);
  for (const name of ['a', 'a', 'b']) expect((await call(name)).data).toBe('ran');
  expect(warn.mock.calls).toEqual([[expect.stringContaining('return next()')]]);
  expect((await call('c')).isError).toBe(true);
  expect(handler).toHaveBeenCalledTimes(3);
});

test('derived fields reach neither the prototype nor the principal', async () => {
  const fields = JSON.parse(
    '{"__proto__":{"admin":true},"constructor":1,"prototype":1,"principal":{"id":"root"},"mcp":1,"kept":1}',
  );
  const report = (_input, ctx) => [Object.keys(ctx).sort(), 'admin' in ctx, ctx.principal.id, typeof ctx.mcp];
  const sources = [
    [f.query('t').use(f.middleware(() => fields))],
    [f.query('t').use(({ next }) => next(fields))],
    [f.query('t'), { contextFactory: () => fields }],
  ];
  for (const [builder, options] of sources) {
    expect((await serve(builder.handle(report), options).call('t')).data).toEqual([
      ['headers', 'kept', 'mcp', 'principal'],
      false,
      'ada',
      'object',
    ]);
  }
});

test('concurrent calls share no context, even when the factory gives each the same object', async () => {
  const shared = { region: 'eu' };
  const both = Promise.withResolvers();
  let arrived = 0;
  const tool = f
    .query('t')
    .use(f.middleware((ctx) => ({ tenant: ctx.headers['x-tenant'] })))
    .handle(async (_input, ctx) => {
      if (++arrived === 2) both.resolve();
      await both.promise;
      return [ctx.tenant, ctx.principal.id, ctx.region];
    });
  const contextFactory = vi.fn(async () => shared);
  const { call } = serve(tool, { contextFactory });
  const results = await Promise.all(
    ['a', 'b'].map((id) => call('t', {}, { headers: { 'x-tenant': id }, principal: principal(id) })),
  );
  expect(results.map(({ data }) => data)).toEqual([
    ['a', 'a', 'eu'],
    ['b', 'b', 'eu'],
  ]);
  expect(shared).toEqual({ region: 'eu' });
  expect(contextFactory).toHaveBeenCalledTimes(2);
});

test('buildToolDefinition compiles the chain, so that a later change to its list has no effect', async () => {
  const middleware = [f.middleware(() => ({ who: 'early' }))];
  const { name, execute } = f
    .query('a.b')
    .handle((_input, ctx) => ctx.who)
    .buildToolDefinition({ middleware });
  middleware.push(f.middleware(() => ({ who: 'late' })));
  expect((await execute({ params: { name, arguments: {} } })).content[0].text).toBe('early');
});

test('a guard is never dropped in silence', () => {
  expect(() => f.query('t').use(undefined)).toThrow('Middleware must be');
  const router = f.router('a');
  router.query('b');
  expect(() => router.use(FORMS.classic('late'))).toThrow('before its first tool');
});
