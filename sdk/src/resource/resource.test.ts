import { createPresenter, initMCPFusion } from '@mcpfusion/core';
import { createMCPFusionTester } from '@mcpfusion/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { serve } from '../tool/fixtures/serve.ts';

const f = initMCPFusion();
const resources = [
  f.resource('guide', {
    uri: 'docs://guide',
    mimeType: 'text/markdown',
    description: 'Read me',
    handler: () => '# Hi',
  }),
  f.resource('logo', { uri: 'docs://logos/{size}', mimeType: 'image/png', handler: () => Uint8Array.of(1, 2, 3) }),
  f.resource('orders.one', {
    uri: 'shop://orders/{id}',
    mimeType: 'application/json',
    returns: createPresenter('Order').schema({ id: z.string().describe('Opaque') }),
    complete: { id: (typed) => [`${typed}1`] },
    handler: (_ctx, { id }) => (id === '7' ? { id, margin: 9 } : undefined),
  }),
];
const read = (uri, options?) => createMCPFusionTester(f.registry(), { resources, ...options }).readResource(uri);

test('resources and templates are listed apart', () => {
  const { manifest } = serve([], { resources });
  expect(manifest.resources.map(({ listing }) => listing)).toEqual([
    { name: 'guide', uri: 'docs://guide', mimeType: 'text/markdown', description: 'Read me' },
  ]);
  expect(manifest.resourceTemplates[1]).toMatchObject({
    listing: { name: 'orders_one', uriTemplate: 'shop://orders/{id}' },
    behavior: { presenter: { name: 'Order' }, completes: ['id'] },
  });
});

test('a resource gives text, bytes, or data through its Presenter', async () => {
  expect((await read('docs://guide')).contents).toEqual([
    { uri: 'docs://guide', mimeType: 'text/markdown', text: '# Hi' },
  ]);
  expect((await read('docs://logos/s')).contents).toEqual([
    { uri: 'docs://logos/s', mimeType: 'image/png', blob: 'AQID' },
  ]);
  expect((await read('shop://orders/7')).contents).toEqual([
    { uri: 'shop://orders/7', mimeType: 'application/json', text: '{\n  "id": "7"\n}' },
    { uri: 'shop://orders/7', mimeType: 'text/plain', text: '<domain_rules>\n- id: Opaque\n</domain_rules>' },
  ]);
  await expect(read('shop://orders/8')).rejects.toMatchObject({ code: -32602, data: { uri: 'shop://orders/8' } });
});

test('global middleware guards resources', async () => {
  await expect(
    read('docs://guide', { middleware: [f.middleware(() => f.error('UNAUTHORIZED', 'No'))] }),
  ).rejects.toThrow('UNAUTHORIZED');
});

test("a template's variable completes, and a tool can announce a change to subscribers", async () => {
  const { send, call, notices } = serve(
    f.action('touch').handle((_input, ctx) => ctx.mcp.resourceUpdated('shop://orders/7')),
    { resources },
  );
  const { completion } = await send('completion/complete', {
    name: 'orders_one',
    of: 'template',
    argument: { name: 'id', value: '4' },
    arguments: {},
  });
  expect(completion.values).toEqual(['41']);
  await call('touch');
  expect(notices).toEqual([{ method: 'notifications/resources/updated', params: { uri: 'shop://orders/7' } }]);
});

test('a mistake is refused where the resource is defined', () => {
  expect(() => f.resource('a', { uri: 'guide', handler: () => '' })).toThrow('needs a uri');
  expect(() => f.resource('a', { uri: 'a://b', returns: undefined, handler: () => '' })).toThrow('takes a Presenter');
});
