import { join } from 'node:path';
import { build } from 'esbuild';
import { afterAll, expect, test } from 'vitest';
import { toScript, withTools } from './bundles.ts';
import { createProject, typeCheck } from './cli.ts';
import { startBackend } from './loopback.ts';
import { startStack } from './stack.ts';

const guarded = (issuer) => `
  import { requireApiKey } from '@mcpfusion/api-key';
  import { initMCPFusion, startServer } from '@mcpfusion/core';
  import { requireJwt } from '@mcpfusion/jwt';
  import { requireAuth } from '@mcpfusion/oauth';

  const f = initMCPFusion();
  const provider = { issuer: '${issuer}', clientId: 'agent' };
  const secret = 's'.repeat(32);
  export const registry = f.registry();
  registry.registerAll(
    f.query('who').use(requireJwt({ secret })).use(requireApiKey({ keys: ['key'] })).use(requireAuth(provider))
      .handle((_, ctx) => [ctx.jwt.sub === ctx.principal.id, ctx.apiKey.id === ctx.principal.id, ctx.auth.source]),
    f.query('scoped').use(requireJwt({ secret, scopes: ['admin'] })).handle(() => 'admitted'),
    f.query('linked').use(requireAuth({ ...provider, trustGateway: false })).handle((_, ctx) => ctx.auth.accessToken),
    // @ts-expect-error Without its guard, the field is not there.
    f.query('unguarded').handle((_, ctx) => ctx.jwt),
  );
  void startServer({ name: 'guarded', registry });`;

const project = await createProject();
afterAll(() => project[Symbol.asyncDispose]());

test("every name resolves to a project's one copy of the SDK, with its types", async () => {
  await project.write({
    'src/guarded.ts': guarded('https://login.example'),
    'tests/guarded.test.ts': `
      import assert from 'node:assert/strict';
      import { test } from 'node:test';
      import { createMCPFusionTester } from '@mcpfusion/testing';
      import { registry } from '../src/guarded.ts';
      test('an error of a guard is known by its class', async () => {
        assert.match((await createMCPFusionTester(registry).callTool<string>('who')).data, /^<tool_error code="UNAUTHORIZED"/);
      });`,
  });
  expect(await typeCheck(project)).toBe('');
  expect(await project.run('test')).toMatchObject({ code: 0, stdout: expect.stringContaining('known by its class') });

  // A serverless runtime's bundler finds an entry that needs nothing from Node.js, or it would fail here.
  const contents = `import { createFetchHandler } from '@mcpfusion/core'; import { registry } from './src/registry.ts';
    export default createFetchHandler({ name: 'serverless', registry });`;
  const outfile = join(project.path, 'worker.mjs');
  await build({
    stdin: { contents, resolveDir: project.path },
    outfile,
    bundle: true,
    format: 'esm',
    conditions: ['workerd'],
  });
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'tasks_list' } });
  const request = new Request('http://localhost/', {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body,
  });
  const { result } = await (await (await import(outfile)).default.fetch(request)).json();
  expect(JSON.parse(result.content[0].text)).not.toHaveLength(0);
});

test("on the platform the guards take the gateway's principal, and the device flow runs in the sandbox", async () => {
  await using stack = await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } });
  await using provider = await startBackend(({ url }) => {
    if (url === '/token') return { access_token: 'from-the-provider', token_type: 'Bearer' };
    if (url === '/device')
      return { device_code: 'd', user_code: 'CODE', verification_uri: provider.url, expires_in: 600 };
    return {
      issuer: provider.url,
      device_authorization_endpoint: `${provider.url}/device`,
      token_endpoint: `${provider.url}/token`,
    };
  });
  const server = await stack.deploy({ source: guarded(provider.url) });
  const call = async (tool) => (await server.call(tool)).content[0].text;

  expect(JSON.parse(await call('who'))).toEqual([true, true, 'gateway']);
  expect(await call('scoped')).toContain('FORBIDDEN');
  expect(await call('linked')).toContain('with the code CODE');
  expect(await call('linked')).toBe('from-the-provider');
});

test('a deployed bundle holds no transport, and no guard that it does not use', async () => {
  const script = await toScript(withTools(`f.query('ping').handle(() => 'pong')`));
  expect(script).not.toMatch(/jsonrpc|node:|MCPFUSION_TRANSPORT|requireJwt/);
  expect(Buffer.byteLength(script)).toBeLessThan(150_000);
  await expect(toScript({ source: `export * from '@mcpfusion/testing';` })).rejects.toThrow('is for tests');
  await expect(toScript({ source: `export * from '@mcpfusion/other';` })).rejects.toThrow('This SDK has no');
});
