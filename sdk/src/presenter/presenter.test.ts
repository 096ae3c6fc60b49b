import {
  createPresenter,
  defineModel,
  definePresenter,
  initMCPFusion,
  PromptMessage,
  success,
  successStructured,
  suggest,
  toolError,
  ui,
} from '@mcpfusion/core';
import * as fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import * as z from 'zod';
import { readResponse, textsOf } from '../response/read.ts';
import { serve } from '../tool/fixtures/serve.ts';

const f = initMCPFusion();
const Order = defineModel('Order', (m) => {
  m.casts({ ref: m.string(), cents: m.number('In cents'), lines: m.list('', { sku: m.string() }) });
  m.hidden(['margin']);
});
const orders = (count) => Array.from({ length: count }, (_, index) => ({ ref: `o${index}`, margin: 9 }));
const presenter = () => createPresenter('Order').schema(Order);
const view = (made, data, ctx?) => readResponse(made.make(data, ctx).build());

afterEach(() => vi.restoreAllMocks());

describe('stripping', () => {
  const row = { ref: 'o1', margin: 9, note: 'x', lines: [{ sku: 'a', cost: 1 }] };
  const kept = { ref: 'o1', lines: [{ sku: 'a' }] };
  const lines = z.array(z.looseObject({ sku: z.string() }));

  test.each([
    ['a Model', Order],
    ["a Model's schema", Order.schema],
    ['a loose zod object', z.looseObject({ ref: z.string(), lines })],
    ['a shape of zod schemas', { ref: z.string(), lines }],
  ])('reaches every depth with %s', (_name, schema) => {
    expect(view(createPresenter('P').schema(schema), row).data).toEqual(kept);
    expect(view(definePresenter({ name: 'P', schema }), [row]).data).toEqual([kept]);
  });

  test('runs on whatever a tool returns, even if that is wrapped or looks like an answer', async () => {
    const lookalike = { ...row, content: [{ type: 'text', text: 'secret' }] };
    for (const value of [row, lookalike, success(row), successStructured(row)]) {
      const result = await serve(
        f
          .query('get')
          .returns(presenter())
          .handle(() => value),
      ).call('get');
      expect(result.data).toEqual(kept);
      expect(JSON.stringify(result)).not.toMatch(/margin|secret/);
    }
  });

  test('a result that fails its schema names the field and never the value', async () => {
    vi.spyOn(console, 'error').mockImplementation(() => {});
    const { call } = serve(
      f
        .query('get')
        .returns(presenter())
        .handle(() => [row, { lines: [{ sku: ['s3cret'] }] }]),
    );
    const { isError, text } = await call('get');
    expect(isError).toBe(true);
    expect(text).toContain('field "1.lines.0.sku": expected a string, got array');
    expect(text).not.toContain('s3cret');
  });

  test('an object that is stripped empty warns once', () => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    expect(view(presenter(), [{ a: 1 }, { b: 2 }]).data).toEqual([{}, {}]);
    expect(warn.mock.calls).toEqual([[expect.stringContaining('Its keys (a)')]]);
  });

  test('opting out keeps undeclared fields, still drops hidden ones, and shows in the manifest', async () => {
    const { call, manifest } = serve(
      f
        .query('get')
        .returns(presenter().unchecked())
        .handle(() => ({ ref: 7, note: 'x', margin: 9 })),
    );
    expect((await call('get')).data).toEqual({ ref: 7, note: 'x' });
    expect(manifest.tools[0].behavior.presenter.unchecked).toBe(true);
    expect(manifest.warnings).toEqual([expect.stringContaining('"Order" is unchecked')]);
  });

  test('a lenient Presenter takes any scalar, and still lets no object through in its place', () => {
    expect(view(presenter().lenient(), { ref: 7, cents: '1', lines: null, x: 1 }).data).toEqual({
      ref: 7,
      cents: '1',
      lines: null,
    });
    expect(() =>
      presenter()
        .lenient()
        .make({ ref: { margin: 9 } }),
    ).toThrow('field "ref"');
  });

  test('a missing Presenter is refused, not skipped', () => {
    expect(() => f.query('get').returns(undefined)).toThrow('takes a Presenter');
    expect(() => presenter().embed('customer', undefined)).toThrow('takes a Presenter');
  });
});

describe('blocks', () => {
  test('come in order, one to a content item', () => {
    const customer = createPresenter('Customer').schema({ name: z.string() }).rules(['Be polite']);
    const made = presenter()
      .limit(1)
      .collectionUiBlocks((list) => [ui.markdown(`${list.length} order`, { title: 'T', width: 'full', priority: 1 })])
      .embed('customer', customer)
      .llmHints(['Offer a refund'])
      .rules(['replaced'])
      .systemRules(['Show euros'])
      .suggestActions((order) => [suggest('orders.get', `Open ${order.ref}`)])
      .make([{ ref: 'o1', customer: { name: 'Ada', email: 'a@b' } }, ...orders(2)]);
    expect(textsOf(made)).toEqual([
      JSON.stringify([{ ref: 'o1', customer: { name: 'Ada' } }], null, 2),
      expect.stringMatching(
        /^<ui_passthrough type="summary">\n📊 \*\*Summary\*\*: .*1 shown, 2 hidden.*\n<\/ui_passthrough>$/,
      ),
      '<ui_passthrough type="markdown" title="T" width="full" priority="1">\n1 order\n</ui_passthrough>',
      '<domain_rules>\n- Be polite\n</domain_rules>',
      '<llm_directives>\n- Offer a refund\n</llm_directives>',
      '<domain_rules>\n- cents: In cents\n- Show euros\n</domain_rules>',
      '<action_suggestions>\n- orders.get: Open o1\n</action_suggestions>',
    ]);
  });

  test('callbacks get the stripped data and the context; a list has its own, and an empty one calls none per item', () => {
    const seen = [];
    const note = (name) => (data, ctx) => (seen.push([name, data, ctx]), [null]);
    const made = definePresenter({
      name: 'Order',
      schema: Order,
      autoRules: false,
      ui: note('ui'),
      collectionUi: note('collectionUi'),
      rules: note('rules'),
      collectionRules: note('collectionRules'),
      suggestActions: note('suggest'),
      collectionSuggestions: note('collectionSuggest'),
    });
    expect(made.make(orders(1)[0], 'ctx').content).toHaveLength(1);
    expect(seen.splice(0)).toEqual(['ui', 'rules', 'suggest'].map((name) => [name, { ref: 'o0' }, 'ctx']));
    made.make(orders(2), 'ctx');
    const list = [{ ref: 'o0' }, { ref: 'o1' }];
    expect(seen.splice(0)).toEqual([
      ['collectionUi', list, 'ctx'],
      ['rules', list[0], 'ctx'],
      ['collectionRules', list, 'ctx'],
      ['collectionSuggest', list, 'ctx'],
    ]);
    made.make([]);
    expect(seen.map(([name]) => name)).toEqual(['collectionUi', 'collectionRules', 'collectionSuggest']);
  });

  test("a zod field's description becomes a rule", () => {
    const made = f.presenter({ name: 'P', schema: z.object({ cents: z.number().describe('In cents') }) });
    expect(view(made, { cents: 1 }).systemRules).toEqual(['cents: In cents']);
  });

  test('each kind of UI block has its type and form', () => {
    const blocks = [
      ui.table(['a'], [['x|y']]),
      ui.list(['a', 'b']),
      ui.json(1),
      ui.codeBlock('sh', '```'),
      ui.mermaid('graph'),
      ui.echarts({}),
    ];
    expect(
      view(
        presenter().uiBlocks(() => blocks),
        { ref: 'o' },
      ).uiBlocks,
    ).toEqual([
      { type: 'markdown', content: '| a |\n| --- |\n| x\\|y |' },
      { type: 'markdown', content: '- a\n- b' },
      { type: 'json', content: '```json\n1\n```' },
      { type: 'sh', content: '````sh\n```\n````' },
      { type: 'mermaid', content: '```mermaid\ngraph\n```' },
      { type: 'echarts', content: '```echarts\n{}\n```' },
    ]);
  });

  test('data can neither close a tag nor open one, and the data itself is unchanged', async () => {
    const tags = [
      'ui_passthrough',
      'domain_rules',
      'action_suggestions',
      'dataset',
      'visual_context',
      'system_guidance',
      'tool_error',
    ];
    const piece = fc.constantFrom(
      ...tags.flatMap((tag) => [`</${tag}>`, `< ${tag.toUpperCase()}>`]),
      '\n',
      '"',
      '<',
      '/',
      '&lt;',
      '```',
      'a',
    );
    const made = presenter()
      .ui(({ ref }) => [ui.markdown(ref, { title: ref }), ui.json(ref), ui.table([ref], [])])
      .rules(({ ref }) => [ref])
      .suggest(({ ref }) => [suggest(ref, ref)]);
    const countTags = (ref) => {
      const response = made.make({ ref });
      const failure = toolError(ref, {
        message: ref,
        suggestion: ref,
        availableActions: [ref],
        details: { [ref]: ref },
      });
      const all = [
        ...textsOf(response),
        ...textsOf(failure),
        ...PromptMessage.fromView(response).map(({ content }) => content.text),
      ];
      return all.join().match(new RegExp(`<[\\s/]*(${tags.join('|')})\\b`, 'gi')).length;
    };
    await fc.assert(
      fc.property(fc.string({ unit: piece, minLength: 1 }), (ref) => {
        expect(countTags(ref)).toBe(countTags('plain'));
        const { data, uiBlocks } = view(made, { ref });
        expect([data.ref, uiBlocks[0].meta.title]).toEqual([ref, ref]);
      }),
      { seed: 3 },
    );
  });
});

describe('limits', () => {
  test('a list at its limit is whole, and one past it is cut with a notice', () => {
    expect(view(presenter().limit(3), orders(3)).uiBlocks).toEqual([]);
    const { data, uiBlocks } = view(presenter().limit(3), orders(10_000));
    expect(data).toHaveLength(3);
    expect(uiBlocks[0].content).toContain('3 shown, 9997 hidden');
    const agentLimit = { max: 1, onTruncate: (omitted) => ui.markdown(`${omitted} more`) };
    expect(view(definePresenter({ name: 'P', schema: Order, agentLimit }), orders(3)).uiBlocks[0].content).toBe(
      '2 more',
    );
    expect(() => presenter().limit(-1)).toThrow('whole number');
  });

  test('limitNested cuts inner arrays and names the field', () => {
    const { data, uiBlocks } = view(presenter().limitNested(1), { lines: [{ sku: 'a' }, { sku: 'b' }, { sku: 'c' }] });
    expect(data).toEqual({ lines: [{ sku: 'a' }] });
    expect(uiBlocks[0].content).toContain('lines: 1 shown, 2 hidden');
  });
});

describe('embeds', () => {
  const Person = defineModel('Person', (m) => m.casts({ name: m.string(), phone: m.string(), margin: m.number() }));
  const person = () =>
    createPresenter('Person')
      .schema(Person)
      .ui((each) => [ui.json(each)]);
  const ada = { name: 'Ada', phone: '555', margin: 9, password: 'p' };

  test("the parent's hidden names and masks hold in the child's data and in its blocks", () => {
    const made = definePresenter({
      name: 'P',
      schema: Order,
      embeds: [{ key: 'buyer', presenter: person() }],
      redactPII: { paths: ['buyer.phone'] },
    });
    const { data, uiBlocks } = view(made, { ref: 'o1', buyer: ada });
    expect(data.buyer).toEqual({ name: 'Ada', phone: '[REDACTED]' });
    expect(uiBlocks).toEqual([ui.json(data.buyer)]);
  });

  test('a key that the parent also declares shows only what both declare', () => {
    const made = createPresenter('P')
      .schema({ buyer: z.object({ name: z.string(), password: z.string() }) })
      .embed('buyer', person());
    expect(view(made, { buyer: ada }).data).toEqual({ buyer: { name: 'Ada' } });
  });

  test("a child's limit holds in each row, under one notice", () => {
    const row = { ref: 'o', people: [ada, ada, ada] };
    const { data, uiBlocks } = view(presenter().embed('people', person().limit(1)), [
      row,
      row,
      { ref: 'o', people: null },
    ]);
    expect(data.map(({ people }) => people?.length)).toEqual([1, 1, undefined]);
    expect(uiBlocks.map(({ content }) => content)).toEqual([expect.stringContaining('4 hidden')]);
  });

  test('a Presenter cannot embed itself', () => {
    const outer = presenter();
    expect(() => outer.embed('a', person().embed('b', outer))).toThrow('cannot embed itself');
  });
});

test.each([
  [['ssn'], { ssn: '1', a: { ssn: '2' } }, { ssn: '#', a: { ssn: '2' } }],
  [['*.ssn'], [{ ssn: '1', a: { ssn: '2' } }], [{ ssn: '#', a: { ssn: '#' } }]],
  [['a[*].b', 'c.d'], { a: [{ b: 1 }], c: [[{ d: 1, e: 2 }]] }, { a: [{ b: '#' }], c: [[{ d: '#', e: 2 }]] }],
  [['a[1]', 'missing.b'], { a: [1, 2] }, { a: [1, '#'] }],
  [['a.b'], { a: { toJSON: () => ({ b: 1 }) } }, { a: { b: '#' } }],
])('redacting %j masks a copy', (paths, data, masked) => {
  const before = JSON.stringify(data);
  expect(
    view(
      createPresenter('P').redactPII(paths, () => '#'),
      data,
    ).data,
  ).toEqual(masked);
  expect(JSON.stringify(data)).toBe(before);
});
