// The official reference server, directly and through the gateway. Its tools that dial out are never called.
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
  LoggingMessageNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { connectClient, connectOlderClient, type Endpoint } from './clients.ts';
import { startStack, type Stack } from './stack.ts';
import { front, OPEN_LOOPBACK, startEverything, type RemoteServer, type Upstream } from './upstreams.ts';

let stack: Stack;
let upstream: Upstream;
let remote: RemoteServer;

beforeAll(async () => {
  [stack, upstream] = await Promise.all([startStack({ env: OPEN_LOOPBACK }), startEverything()]);
  remote = await front(stack, upstream);
});
afterAll(() => Promise.all([stack.close(), upstream[Symbol.asyncDispose]()]));

const capabilities = { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} };
const ROOTS = { roots: [{ uri: 'file:///projects/shop', name: 'shop' }] };
const SAMPLED = { role: 'assistant', model: 'test', content: { type: 'text', text: 'A haiku' } } as const;

function answering() {
  const asked: unknown[] = [];
  const logs: unknown[] = [];
  return {
    asked,
    logs,
    elicit: ({ params }: { params: { mode?: string; message: string } }) => {
      // The 2026-07-28 protocol has no such id.
      asked.push({ mode: 'form', ...params, elicitationId: undefined });
      return { action: 'accept' as const, ...(params.mode !== 'url' && { content: { name: 'Ada', check: true } }) };
    },
    sample: ({ params }: { params: object }) => (asked.push(params), SAMPLED),
    log: ({ params }: { params: object }) => void logs.push(params),
  };
}

async function openNewer(endpoint: Endpoint) {
  const { asked, logs, elicit, sample, log } = answering();
  const client = await connectClient(endpoint, {
    capabilities,
    prepare(made) {
      made.setRequestHandler('elicitation/create', elicit);
      made.setRequestHandler('sampling/createMessage', sample);
      made.setRequestHandler('roots/list', () => ROOTS);
      made.setNotificationHandler('notifications/message', log);
    },
  });
  const call = (name: string, args = {}, options = {}) => client.callTool({ name, arguments: args }, options);
  return { client, call, asked, logs };
}

async function openOlder(endpoint: Endpoint) {
  const { asked, logs, elicit, sample, log } = answering();
  const client = await connectOlderClient(endpoint, {
    capabilities,
    prepare(made) {
      made.setRequestHandler(ElicitRequestSchema, elicit);
      made.setRequestHandler(CreateMessageRequestSchema, sample);
      made.setRequestHandler(ListRootsRequestSchema, () => ROOTS);
      made.setNotificationHandler(LoggingMessageNotificationSchema, log);
    },
  });
  const call = (name: string, args = {}, options = {}) =>
    client.callTool({ name, arguments: args }, undefined, options);
  return { client, call, asked, logs };
}

type Opened = Awaited<ReturnType<typeof openNewer | typeof openOlder>>;

/** Without what the 2026-07-28 protocol adds to a result or has dropped from a tool, and the time of day that some resources hold. */
function comparable(value: unknown): unknown {
  const json = JSON.stringify(value, (key, inner) =>
    ['_meta', 'ttlMs', 'cacheScope', 'execution'].includes(key) ? undefined : inner,
  );
  return JSON.parse(json.replaceAll(/\d+:\d\d:\d\d(\s[AP]M)?/g, 'TIME'));
}

describe.each([
  { name: 'client 2.6', open: openNewer },
  { name: 'sdk 1.32', open: openOlder },
])('$name', ({ open }) => {
  let direct: Opened;
  let fronted: Opened;
  beforeAll(async () => void ([direct, fronted] = await Promise.all([open({ url: upstream.url }), open(remote)])));
  afterAll(() => Promise.all([direct.client.close(), fronted.client.close()]));

  async function same(ask: (opened: Opened) => unknown): Promise<string> {
    const expected = comparable(await ask(direct));
    expect(comparable(await ask(fronted))).toEqual(expected);
    return JSON.stringify(expected);
  }

  test('lists the same tools, prompts, resources and instructions', async () => {
    expect(await same(({ client }) => client.listTools())).toContain('trigger-elicitation-request');
    expect(await same(({ client }) => client.listPrompts())).toContain('args-prompt');
    expect(await same(({ client }) => client.listResources())).toContain('architecture.md');
    expect(await same(({ client }) => client.listResourceTemplates())).toContain('Dynamic Text Resource');
    expect(await same(({ client }) => client.getInstructions())).toContain('Everything');
  });

  test.each([
    ['echo', { message: 'héllo\n"world" 🌍' }, 'héllo'],
    ['echo', {}, '"isError":true'],
    ['get-sum', { a: 2, b: 40 }, '42'],
    ['get-tiny-image', {}, 'image/png'],
    ['get-annotated-message', { messageType: 'error', includeImage: true }, 'audience'],
    ['get-resource-links', { count: 3 }, 'resource_link'],
    ['get-resource-reference', { resourceType: 'Text', resourceId: 2 }, 'Resource 2'],
    ['get-structured-content', { location: 'Chicago' }, 'structuredContent'],
    ['get-roots-list', {}, 'file:///projects/shop'],
  ])('%s gives the same result for %j', async (tool, args, part) => {
    expect(await same(({ call }) => call(tool, args))).toContain(part);
  });

  test('reports the same progress', async () => {
    const seen = await same(async ({ call }) => {
      const steps: unknown[] = [];
      const onprogress = (step: unknown) => steps.push(step);
      const result = await call('trigger-long-running-operation', { duration: 0.3, steps: 3 }, { onprogress });
      // A client can take the result before the notice that came just ahead of it.
      return [result, steps.slice(0, 2)];
    });
    expect(seen).toContain('{"progress":2,"total":3}');
  });

  test.each([
    ['trigger-elicitation-request', {}, 'Ada'],
    ['trigger-url-elicitation', { url: 'https://example.test/confirm', elicitationId: 'e1' }, 'e1'],
    ['trigger-sampling-request', { prompt: 'Write a haiku' }, 'A haiku'],
  ])('%s asks the same, gives the same result, and runs once', async (tool, args, part) => {
    const runs = () => upstream.sent('tools/call').filter(({ message }) => message.params.name === tool).length;
    const before = runs();
    const seen = await same(async ({ call, asked }) => [await call(tool, args), asked.splice(0)]);
    expect(JSON.parse(seen)[1]).toHaveLength(1);
    expect(seen).toContain(part);
    expect(runs() - before).toBe(2);
  });

  test('gives the same prompts, resources and completions', async () => {
    const prompt = { name: 'args-prompt', arguments: { city: 'Oslo' } };
    expect(await same(({ client }) => client.getPrompt(prompt))).toContain('Oslo');
    for (const uri of ['demo://resource/static/document/features.md', 'demo://resource/dynamic/text/7'])
      expect(await same(({ client }) => client.readResource({ uri }))).toContain(uri);
    const name = {
      ref: { type: 'ref/prompt', name: 'completable-prompt' },
      argument: { name: 'name', value: '' },
      context: { arguments: { department: 'Sales' } },
    } as const;
    expect(await same(({ client }) => client.complete(name))).toMatch(/"values":\["\w/);
    const id = {
      ref: { type: 'ref/resource', uri: 'demo://resource/dynamic/text/{resourceId}' },
      argument: { name: 'resourceId', value: '3' },
    } as const;
    expect(await same(({ client }) => client.complete(id))).toContain('"3"');
  });
});

test("a 2025 client hears the upstream's log, between calls too", async () => {
  const { client, call, logs } = await openOlder(remote);
  onTestFinished(() => client.close());
  await client.setLoggingLevel('debug');
  await call('toggle-simulated-logging');
  // The second comes five seconds after the call.
  await expect.poll(() => JSON.stringify(logs).match(/level.message/g)?.length, { timeout: 30_000 }).toBeGreaterThan(1);
  await call('toggle-simulated-logging');
});
