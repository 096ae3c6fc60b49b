import {
  content,
  createPresenter,
  defineModel,
  definePrompt,
  initMCPFusion,
  PromptMessage,
  PromptRegistry,
  suggest,
  ui,
} from '@mcpfusion/core';
import { expect, test } from 'vitest';
import { serve } from '../tool/fixtures/serve.ts';

const f = initMCPFusion();
const text = (role, body) => ({ role, content: { type: 'text', text: body } });
const args = {
  tone: { enum: ['dry', 'warm'], description: 'How it sounds' },
  days: { type: 'number', optional: true },
  short: 'boolean',
};
const handler = (_ctx, values) => ({
  messages: [PromptMessage.system('Rules'), PromptMessage.assistant(JSON.stringify(values))],
});

function servePrompt(prompt, options?) {
  const { send, manifest } = serve([], { prompts: new PromptRegistry().register(prompt), ...options });
  return {
    manifest,
    get: (values, name = 'a_b') => send('prompts/get', { name, arguments: values }),
    complete: (name, value, filled = {}) =>
      send('completion/complete', { name: 'a_b', of: 'prompt', argument: { name, value }, arguments: filled }),
  };
}

test.each([
  ['f.prompt', f.prompt('a.b', { title: 'T', description: 'D', tags: ['x'], args, handler })],
  ['definePrompt', definePrompt('a.b', { title: 'T', description: 'D', tags: ['x'], args, handler })],
  ['a chain', f.prompt('a.b').title('T').describe('D').tags('x').input(args).handler(handler)],
])('a prompt made with %s is listed, and reads its arguments from text', async (_form, prompt) => {
  const { manifest, get } = servePrompt(prompt);
  const listed = [
    { name: 'tone', description: 'How it sounds', required: true },
    { name: 'days', required: false },
    { name: 'short', required: true },
  ];
  expect(manifest.prompts).toEqual([
    {
      id: 'a.b',
      listing: { name: 'a_b', title: 'T', description: 'D', arguments: listed },
      behavior: { tags: ['x'], completes: ['tone'] },
    },
  ]);
  expect(await get({ tone: 'dry', days: ' 7', short: 'False' })).toEqual({
    description: 'D',
    messages: [text('user', 'Rules'), text('assistant', '{"tone":"dry","days":7,"short":false}')],
  });
  expect((await get({ tone: 'dry', days: '', short: 'true' })).messages[1].content.text).toBe(
    '{"tone":"dry","short":true}',
  );
  expect((await get({ tone: 'loud', days: 'x' })).error).toEqual({
    code: -32602,
    message: expect.stringMatching(/"tone".*"days".*"short">Missing/s),
  });
  expect((await get({}, 'other')).error.code).toBe(-32602);
});

test('a prompt is built from the same view as a tool', async () => {
  const presenter = createPresenter('Bill')
    .schema(defineModel('Bill', (m) => m.casts({ cents: m.number('In cents') })))
    .ui(() => [ui.markdown('**Due**')])
    .suggest(() => [suggest('bills.pay', 'It is due')]);
  const picture = PromptMessage.user(content.image('AAAA', 'image/png'));
  const prompt = f.prompt('a.b', {
    handler: () => ({ messages: [...PromptMessage.fromView(presenter.make({ cents: 5, secret: 1 })), picture] }),
  });
  expect((await servePrompt(prompt).get({})).messages).toEqual([
    text('user', '<domain_rules>\n- cents: In cents\n</domain_rules>'),
    text(
      'user',
      '<dataset>\n```json\n{\n  "cents": 5\n}\n```\n</dataset>\n\n<visual_context>\n**Due**\n</visual_context>',
    ),
    text('user', '<system_guidance>\n- bills.pay: It is due\n</system_guidance>'),
    picture,
  ]);
});

test('arguments complete from their enum or their function, a hundred values at most', async () => {
  const city = {
    complete: (typed, ctx, { country }) => Array.from({ length: 101 }, () => `${typed}/${country}/${ctx.team}`),
  };
  const { complete } = servePrompt(
    f
      .prompt('a.b')
      .use(f.middleware(() => ({ team: 't' })))
      .input({ ...args, city })
      .handler(handler),
  );
  expect((await complete('tone', 'W')).completion.values).toEqual(['warm']);
  expect((await complete('days', '')).completion.values).toEqual([]);
  expect((await complete('city', 'O', { country: 'NO' })).completion).toEqual({
    values: Array.from({ length: 100 }, () => 'O/NO/t'),
    total: 101,
    hasMore: true,
  });
});

test('global middleware guards prompts and their completions', async () => {
  const { get, complete } = servePrompt(f.prompt('a.b', { args, handler }), {
    middleware: [f.middleware(() => f.error('UNAUTHORIZED', 'No'))],
  });
  for (const result of [await get({ tone: 'dry', short: 'true' }), await complete('tone', '')]) {
    expect(result).toEqual({ error: { code: -32603, message: expect.stringContaining('UNAUTHORIZED') } });
  }
});

test('a prompt can ask for input', async () => {
  const prompt = f.prompt('a.b', { handler: (ctx) => ctx.mcp.roots() });
  expect((await servePrompt(prompt).get({})).resultType).toBe('input_required');
});
