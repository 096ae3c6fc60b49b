import {
  content,
  createPresenter,
  defineCredentials,
  defineModel,
  error,
  initMCPFusion,
  optionalCredential,
  requireCredential,
  respond,
  success,
  successStructured,
  toolError,
  ui,
} from '@mcpfusion/core';
import { createMCPFusionTester } from '@mcpfusion/testing';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import * as z from 'zod';
import { manifestSchema } from '../contracts/manifest.ts';
import { serve } from './fixtures/serve.ts';

const f = initMCPFusion();
const echo = (input) => input;
const listingOf = (builder) => serve(builder.handle(echo)).manifest.tools[0].listing;
const answerOf = (handler, builder = f.query('t')) => serve(builder.handle(handler)).call('t');

beforeEach(() => {
  const quiet = vi.spyOn(console, 'error').mockImplementation(() => {});
  return () => quiet.mockRestore();
});

describe('listing', () => {
  test.each([
    [f.query('a.b'), 'Does it [READ-ONLY]', { readOnlyHint: true, destructiveHint: false }],
    [f.mutation('a.b'), 'Does it [DESTRUCTIVE]', { destructiveHint: true }],
    [f.action('a.b').idempotent(), 'Does it', { destructiveHint: false, idempotentHint: true }],
    [f.mutation('a.b').readOnly(), 'Does it [READ-ONLY]', { readOnlyHint: true, destructiveHint: false }],
    [f.query('a.b').destructive(), 'Does it [DESTRUCTIVE]', { destructiveHint: true }],
    [
      f.action('a.b').cached().annotations({ openWorldHint: true }),
      'Does it [Cache-Control: immutable]',
      { destructiveHint: false, openWorldHint: true },
    ],
    [
      f.action('a.b').stale().instructions('Ask first'),
      '[INSTRUCTIONS] Ask first\n\nDoes it [Cache-Control: no-store]',
      { destructiveHint: false },
    ],
  ])('states the intent: %#', (builder, description, annotations) => {
    const { inputSchema, ...listing } = listingOf(builder.describe('Does it'));
    expect(listing).toEqual({ name: 'a_b', description, annotations });
  });

  test('has a title and icons', () => {
    const listing = listingOf(
      f
        .query('a')
        .withTitle('A')
        .withIcon('https://example.com/a.png', { sizes: ['48x48'] }),
    );
    expect(listing).toMatchObject({ title: 'A', icons: [{ src: 'https://example.com/a.png', sizes: ['48x48'] }] });
  });

  test('the manifest records all that a lockfile needs, and passes its own schema', () => {
    const Item = defineModel('Item', (m) => {
      m.casts({ name: m.string('As printed'), cost: m.number() });
      m.hidden(['cost']);
    });
    const inner = createPresenter('Inner').schema(z.object({ id: z.string().describe('Opaque') }));
    const presenter = createPresenter('Item')
      .schema(Item)
      .limit(5)
      .rules(['Be brief'])
      .redactPII(['name'])
      .embed('maker', inner)
      .suggest(() => [{ tool: 'shop.buy', reason: 'next' }]);
    const tool = f
      .router('shop')
      .tags('a')
      .use(f.middleware('signIn', () => {}))
      .mutation('buy')
      .tags('b')
      .use((_ctx, _args, next) => next())
      .returns(presenter)
      .egress(2048)
      .concurrency({ maxActive: 2 })
      .stale()
      .invalidates('shop.*')
      .proxy('buy');
    const { manifest } = serve(tool, { instructions: 'Hello' });
    expect(manifestSchema.parse(manifest)).toEqual(manifest);
    expect(manifest.instructions).toBe('Hello');
    expect(manifest.tools[0].behavior).toEqual({
      tags: ['a', 'b'],
      middleware: ['signIn', expect.stringMatching(/^anonymous#[\da-f]{8}$/)],
      presenter: {
        name: 'Item',
        schema: { type: 'object', properties: { name: { type: 'string' } } },
        rules: ['name: As printed', 'Be brief'],
        hidden: ['cost'],
        redacted: ['name'],
        maxItems: 5,
        callbacks: ['suggest'],
        suggests: ['shop.buy'],
        embeds: [
          {
            key: 'maker',
            name: 'Inner',
            rules: ['id: Opaque'],
            schema: expect.objectContaining({ properties: { id: { type: 'string' } } }),
          },
        ],
      },
      maxEgressBytes: 2048,
      concurrency: { maxActive: 2, maxQueue: 0 },
      cacheControl: 'no-store',
      invalidates: ['shop.*'],
      proxy: 'POST buy',
    });
  });
});

describe('input', () => {
  test.each([
    ['String', [], 'a', 1],
    ['Number', [], 1.5, '1'],
    ['Boolean', [], false, 'true'],
    ['Json', [], { a: [1] }, '{}'],
    ['Enum', [['x', 'y']], 'y', 'z'],
    ['Array', ['number'], [1], 1],
    ['Schema', [{ type: 'integer' }], 1, 1.5],
  ])('with%s checks its value and coerces nothing', async (kind, extra, good, bad) => {
    const { call } = serve([
      f
        .query('must')
        [`with${kind}`]('_v', ...extra)
        .handle(echo),
      f
        .query('may')
        [`withOptional${kind}`]('_v', ...extra)
        .handle(echo),
    ]);
    for (const name of ['must', 'may']) {
      expect((await call(name, { _v: good })).data).toEqual({ _v: good });
      expect((await call(name, { _v: bad })).text).toContain(
        `<field name="_v">Invalid value. You sent ${JSON.stringify(bad)}.`,
      );
    }
    expect((await call('must')).text).toContain('<field name="_v">Missing.');
    expect((await call('may')).data).toEqual({});
  });

  test('the handler gets exactly what was sent, and a parameter may be called "action"', async () => {
    const { call } = serve([f.query('a.b').handle(echo), f.query('a.c').withString('action').handle(echo)]);
    expect((await call('a_b')).data).toEqual({});
    expect((await call('a.c', { action: 'b' })).data).toEqual({ action: 'b' });
  });

  test('a validation error has a field for each problem, and nothing runs', async () => {
    const [handler, contextFactory] = [vi.fn(), vi.fn()];
    const tool = f.query('a.b').withNumber('n').withArray('list', 'string').handle(handler);
    const { text, isError } = await serve(tool, { contextFactory }).call('a.b', {
      n: '<'.repeat(99),
      list: ['a', 2],
      other: 1,
    });
    expect(isError).toBe(true);
    expect(text.split('\n')).toEqual([
      '<validation_error action="a/b">',
      `<field name="n">Invalid value. You sent "${'&lt;'.repeat(48)}…. Expected a number.</field>`,
      '<field name="list.1">Invalid value. You sent 2. Expected the type string.</field>',
      '<field name="(root)">Unknown keys: "other". Expected only n, list.</field>',
      expect.stringMatching(/^<recovery>/),
      '</validation_error>',
    ]);
    expect([handler.mock.calls, contextFactory.mock.calls]).toEqual([[], []]);
  });

  test("a library's schema is listed, checked and applied", async () => {
    const { call, manifest } = serve(
      f
        .query('t')
        .withSchema('page', z.object({ size: z.number().max(9).default(5) }))
        .handle(echo),
    );
    expect(manifest.tools[0].listing.inputSchema.properties.page).toMatchObject({
      properties: { size: { maximum: 9 } },
    });
    expect((await call('t', { page: {} })).data).toEqual({ page: { size: 5 } });
    expect((await call('t', { page: { size: 10 } })).text).toContain(
      '<field name="page.size">Invalid value. You sent 10.',
    );
  });
});

describe('answers', () => {
  test.each([
    ['plain <b>', 'plain <b>'],
    [undefined, 'OK'],
    ['', 'OK'],
    [0, '0'],
    [{ a: 1 }, '{\n  "a": 1\n}'],
    [success([1]), '[\n  1\n]'],
  ])('%j becomes %j', async (value, text) => {
    expect((await answerOf(async () => value)).content).toEqual([{ type: 'text', text }]);
  });

  test('can hold images, audio, resources and links', async () => {
    const bytes = Uint8Array.from({ length: 20_000 }, (_, index) => index);
    const blocks = [
      content.image(bytes, 'image/png'),
      content.audio('AAAA', 'audio/wav'),
      content.resource('a://b', 'hi'),
      content.link('a://b', 'b'),
    ];
    expect((await answerOf(() => respond('Here', ...blocks))).content).toEqual([
      { type: 'text', text: 'Here' },
      { type: 'image', data: Buffer.from(bytes).toString('base64'), mimeType: 'image/png' },
      { type: 'audio', data: 'AAAA', mimeType: 'audio/wav' },
      { type: 'resource', resource: { uri: 'a://b', text: 'hi' } },
      { type: 'resource_link', uri: 'a://b', name: 'b' },
    ]);
  });

  test('an output schema is listed and enforced, and the structured content is the stripped data', async () => {
    const schema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };
    const tool = () => f.query('t').withOutputSchema(schema);
    expect(listingOf(tool()).outputSchema).toEqual(schema);
    const stripped = tool().returns(createPresenter('P').schema({ n: z.number() }));
    expect((await answerOf(() => ({ n: 1, secret: 2 }), stripped)).structuredContent).toEqual({ n: 1 });
    expect((await answerOf(() => ({ n: 'one' }), tool())).text).toContain('breaks its output schema at "n"');
    expect((await answerOf(() => [1], tool())).text).toContain('must answer with an object');
    expect(await answerOf(() => f.error('Slow', 'Later').warning(), tool())).toMatchObject({
      isError: true,
      text: expect.stringContaining('Later'),
    });
    expect((await answerOf(() => successStructured({ n: 1 }))).structuredContent).toEqual({ n: 1 });
  });

  test('egress cuts at its byte count, between characters, and lets nothing around the cut', async () => {
    const capped = (value) => answerOf(() => value, f.query('t').egress(10));
    expect((await capped('a'.repeat(1024))).text).toHaveLength(1024);
    for (const value of [
      'a'.repeat(1025),
      '😀'.repeat(300),
      respond(content.image('A'.repeat(2000), 'image/png')),
      successStructured({ a: 'a'.repeat(2000) }),
    ]) {
      const result = await capped(value);
      expect(result.content).toHaveLength(1);
      expect(Buffer.byteLength(result.text)).toBeLessThanOrEqual(1024);
      expect(result.text).toMatch(/^[^\ufffd]*\n\n\[SYSTEM INTERVENTION: .*\]$/);
      expect(result.structuredContent).toBeUndefined();
    }
  });

  test('a success says first which results it made stale, and a failure does not', async () => {
    const tool = f
      .mutation('billing.void')
      .withBoolean('ok')
      .invalidates('billing.*', 'reports.**')
      .handle(({ ok }) => (ok ? 'Done' : error('No')));
    const { call } = serve(tool);
    expect((await call('billing.void', { ok: true })).texts).toEqual([
      '<cache_invalidation cause="billing.void" domains="billing.*, reports.**" />',
      'Done',
    ]);
    expect((await call('billing.void', { ok: false })).text).not.toContain('cache_invalidation');
    expect(() => f.mutation('a').invalidates('a..b')).toThrow('not a pattern');
  });
});

describe('errors', () => {
  const missing = () =>
    f
      .error('NoOrder', 'Order "7" & <more>')
      .suggest('List them.')
      .actions('a.list', 'a.find')
      .details({ id: 7 })
      .retryAfter(5);
  const expected = `<tool_error code="NoOrder">
  <message>Order "7" &amp; &lt;more></message>
  <recovery>List them.</recovery>
  <available_actions>a.list, a.find</available_actions>
  <details>
    <detail key="id">7</detail>
  </details>
  <retry_after>5 seconds</retry_after>
</tool_error>`;

  test.each([
    ['returned', () => missing()],
    ['built and returned', () => missing().build()],
    [
      'thrown',
      () => {
        throw missing();
      },
    ],
    ['built and rejected', () => Promise.reject(missing().build())],
  ])('read the same when %s', async (_how, handler) => {
    expect(await answerOf(handler)).toMatchObject({ isError: true, text: expected });
  });

  test('have a severity, and a warning is no error', async () => {
    expect(await answerOf(() => f.error('A', 'm').warning())).toMatchObject({
      isError: false,
      text: expect.stringContaining('code="A" severity="warning"'),
    });
    expect((await answerOf(() => f.error('A', 'm').critical())).text).toContain('severity="critical"');
    expect((await answerOf(() => toolError('A"', { message: 'm' }))).text).toContain('code="A&quot;"');
    expect((await answerOf(() => error('m'))).text).toBe('<tool_error>\n  <message>m</message>\n</tool_error>');
  });

  test('an exception shows no stack, and no blind retry is advised for a write or a missing credential', async () => {
    const crash = () => Promise.reject(new Error('boom\n    at secret.ts:1'));
    const { text } = await answerOf(crash, f.mutation('t'));
    expect(text).toContain('code="INTERNAL_ERROR">\n  <message>[t/default] boom</message>');
    expect(text).toContain('Check the current state before you repeat it');
    expect((await answerOf(() => requireCredential('FUSEGATE_TEST_UNSET', 'See the portal.'))).text).toMatch(
      /MISSING_CREDENTIAL.*See the portal.*will not help/s,
    );
  });

  test('an unknown tool names no other', async () => {
    const { text } = await serve(f.query('private').handle(echo)).call('constructor');
    expect(text).toContain('UNKNOWN_TOOL');
    expect(text).not.toContain('private');
  });
});

test('credentials reach the manifest, sensitive and required unless their declaration says otherwise', () => {
  const credentials = defineCredentials({
    TEST_KEY: { label: 'Key' },
    TEST_URL: { label: 'URL', type: 'url', required: false, default_value: 'https://example.com' },
  });
  expect(serve([], { credentials }).manifest.credentials).toMatchObject({
    TEST_KEY: { required: true, sensitive: true },
    TEST_URL: { required: false, sensitive: false },
  });
  expect([optionalCredential('TEST_KEY'), optionalCredential('TEST_URL')]).toEqual([undefined, 'https://example.com']);
});

describe('the registry', () => {
  test('freezes once served', () => {
    const [registry, router] = [f.registry(), f.router('a')];
    serve(router, { registry });
    expect(() => registry.register(f.query('late').handle(echo))).toThrow('freezes');
    expect(() => registry.use((_ctx, _args, next) => next())).toThrow('freezes');
    expect(() => router.query('late').handle(echo)).toThrow('freezes');
  });

  test('refuses bad names, clashes and unfinished chains', () => {
    expect(() => f.query('a.b.c')).toThrow('cannot name a tool');
    expect(() => serve([f.query('a.b').handle(echo), f.query('a_b').handle(echo)])).toThrow('both be listed');
    expect(() => serve(f.query('a'))).toThrow('End a chain');
  });

  test("offers a router's tools only if they or the router are registered", () => {
    const router = f.router('a').describe('About a');
    const first = router.query('b').handle(echo);
    router.action('c').describe('Own').handle(echo);
    expect(first.getName()).toBe('a.b');
    expect(serve(first).manifest.tools).toHaveLength(1);
    expect(serve(router).manifest.tools.map(({ listing }) => listing.description)).toEqual([
      'About a [READ-ONLY]',
      'Own',
    ]);
  });
});

describe('proxy', () => {
  const Task = defineModel('Task', (m) => {
    m.casts({ title: m.string().alias('subject') });
    m.fillable({ update: ['title'] });
  });
  const client = Object.fromEntries(
    ['get', 'post', 'put', 'delete'].map((method) => [
      method,
      async (path, params) => ({ data: [method, path, params] }),
    ]),
  );
  const send = async (tool, args) => (await serve(tool, { contextFactory: () => ({ client }) }).call('t', args)).data;

  test('picks the method, fills and encodes the path, applies aliases and unwraps', async () => {
    expect(await send(f.query('t').withString('id').proxy('tasks/:id'), { id: 'a/..b?c#$&' })).toEqual([
      'get',
      'tasks/a%2F..b%3Fc%23%24%26',
      {},
    ]);
    expect(
      await send(f.mutation('t').withNumber('id').fromModel(Task, 'update').proxy('tasks/:id:close'), {
        id: 0,
        title: 'x',
      }),
    ).toEqual(['post', 'tasks/0:close', { subject: 'x' }]);
    expect(await send(f.action('t').proxy('tasks', { method: 'DELETE', unwrap: false }))).toEqual({
      data: ['delete', 'tasks', {}],
    });
  });

  test.each(['', '.', '..', '../admin', 'a\\..\\admin', '..;', undefined])('refuses the path value %j', async (id) => {
    const args = id === undefined ? {} : { id };
    expect(await send(f.query('t').withOptionalString('id').proxy('tasks/:id'), args)).toContain('INVALID_PATH_VALUE');
  });

  test("the backend's reply is presented, and the tester finds its data and UI behind the invalidation", async () => {
    const registry = f.registry();
    const presenter = createPresenter('Task')
      .schema(Task)
      .ui(({ title }) => [ui.markdown(title)]);
    registry.register(
      f.router('tasks').mutation('close').withString('id').returns(presenter).invalidates('tasks.*').proxy(':id/close'),
    );
    const post = async (path) => ({ data: { title: path, signingKey: 'k' } });
    const tester = createMCPFusionTester(registry, { contextFactory: () => ({ client: { post } }) });
    const { data, uiBlocks } = await tester.callAction('tasks', 'close', { id: 'T-1' });
    expect([data, uiBlocks]).toEqual([{ title: 'T-1/close' }, [ui.markdown('T-1/close')]]);
  });

  test('says what is missing', async () => {
    expect((await serve(f.query('t').proxy('tasks')).call('t')).text).toContain('needs ctx.client.get()');
    expect(() => f.query('t').proxy('tasks/:id')).toThrow('a parameter named "id"');
  });
});

test.each([f.error('UNAUTHORIZED', 'no'), new Error('no')])(
  'a context factory that returns %s refuses the call',
  async (refusal) => {
    const handler = vi.fn(() => 'ran');
    const { isError, text } = await serve(f.query('t').handle(handler), { contextFactory: async () => refusal }).call(
      't',
    );
    expect([isError, text]).toEqual([true, expect.stringContaining('no')]);
    expect(handler).not.toHaveBeenCalled();
  },
);

test('an error that a handler returns is a failure, and shows none of its fields', async () => {
  const { isError, text } = await answerOf(() => Object.assign(new Error('HTTP 500'), { headers: { key: 'hunter2' } }));
  expect([isError, text.includes('HTTP 500'), text.includes('hunter2')]).toEqual([true, true, false]);
});
