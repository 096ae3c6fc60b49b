// Calls every generated tool through the production pipeline, with a stand-in for the API.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createMCPFusionTester } from '@mcpfusion/testing';
import { f } from '../src/context.ts';
import { cases } from '../src/generated/cases.ts';
import { credentials, tools } from '../src/generated/index.ts';

const registry = f.registry();
registry.registerAll(...tools);

function testerFor(fetch: (request: Request) => Response) {
  const secrets = Object.fromEntries(Object.keys(credentials).map((key) => [key, 'test-secret']));
  return createMCPFusionTester(registry, {
    contextFactory: () => ({ tenantId: 'test-tenant' }),
    credentials: { ...secrets, API_BASE_URL: 'https://api.invalid/base' },
    fetch,
  });
}

for (const { tool, method, path, args } of cases) {
  await test(`${tool} sends ${method} ${path} and shows no secret`, async () => {
    const requests: Request[] = [];
    const tester = testerFor((request) => {
      requests.push(request);
      return Response.json({ rootPasswordHash: 'never-shown' });
    });

    const result = await tester.callTool(tool, args);

    assert.equal(result.isError, false, String(result.data));
    assert.doesNotMatch(JSON.stringify(result.rawResponse), /never-shown/);
    assert.deepEqual(
      requests.map((request) => request.method),
      [method],
    );
    const sent = decodeURI(requests.map(({ url }) => url).join());
    for (const fixed of `https://api.invalid/base${decodeURI(path)}`.split(/\{.*?\}/))
      assert.ok(sent.includes(fixed), sent);
  });
}

await test('an error status says how to recover', async () => {
  const tester = testerFor(() => new Response('Slow down', { status: 429, headers: { 'retry-after': '7' } }));
  const [first] = cases;
  assert.ok(first);
  const result = await tester.callTool(first.tool, first.args);
  assert.equal(result.isError, true);
  assert.match(String(result.data), /RATE_LIMITED.*7 seconds/s);
});
