import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { probeWall } from '@fusegate/sandbox';
import { expect, test } from 'vitest';
import { BILLING } from './bundles.ts';
import { CLIENTS } from './clients.ts';
import { send } from './http.ts';
import { freePort } from './loopback.ts';
import { startNode } from './node.ts';
import { startStack, TEST_STORES } from './stack.ts';

const failure = (env) =>
  startNode(env).then(
    (node) => node.stop(),
    (error) => error.message,
  );
const oneLine = (cause) => new RegExp(`^fusegate: [^\\n]*${cause}[^\\n]*\\n$`);

test.skipIf(TEST_STORES)(
  'a first start prints a demo that works, once, and a second process is told what is in its way',
  async () => {
    await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-start-'));
    const env = { FUSEGATE_DATA_DIR: join(folder.path, 'data'), FUSEGATE_PORT: String(await freePort()) };
    const first = await startNode(env);
    const { billing } = JSON.parse(/^\{\n.*?^\}/ms.exec(first.output())[0]).mcpServers;
    const [operatorToken] = /fg_operator_\w+/.exec(first.output());

    expect(await failure({ ...env, FUSEGATE_DATA_DIR: join(folder.path, 'other') })).toMatch(
      oneLine('already in use.*FUSEGATE_PORT'),
    );
    expect(await failure({ ...env, FUSEGATE_PORT: '0' })).toMatch(oneLine('data directory .* is in use'));
    expect(await first.stop()).toBe(0);
    expect(await failure({ ...env, FUSEGATE_MASTER_KEY: Buffer.alloc(32).toString('base64') })).toMatch(
      oneLine('not the master key'),
    );

    const second = await startNode(env);
    expect(second.output()).not.toMatch(/fg_(operator|agent|deploy|api)_/);
    expect((await send('GET', `${second.url}/api/v1/tenants`, { token: operatorToken })).body.items).toMatchObject([
      { name: 'demo' },
    ]);
    for (const { connect } of CLIENTS) {
      await using client = await connect({
        url: billing.url,
        token: billing.headers.Authorization.slice('Bearer '.length),
      });
      const [{ text }] = (await client.callTool({ name: 'billing_list_invoices', arguments: {} })).content;
      expect(text).toContain('INV-1');
      expect(text).not.toContain('riskScore');
    }
    await second.stop();
  },
  120_000,
);

test.skipIf(TEST_STORES).each([
  [{ FUSEGATE_WALL: 'bubblewrap', PATH: '' }, 'FUSEGATE_WALL'],
  [{ FUSEGATE_PORT: 'eighty' }, 'FUSEGATE_PORT'],
  [{ FUSEGATE_ADMIN_TOKEN: 'short' }, 'FUSEGATE_ADMIN_TOKEN'],
  [{ FUSEGATE_EGRESS_ALLOW_PRIVATE: '10.0.0.0/99' }, 'FUSEGATE_EGRESS_ALLOW_PRIVATE'],
  [{ REDIS_URL: 'redis://127.0.0.1' }, 'DATABASE_URL is not'],
])('%o is refused in one line', async (env, cause) => {
  expect(await failure(env)).toMatch(oneLine(cause));
});

test.skipIf(await probeWall())('a connector deploys and answers inside the jail', async () => {
  await using stack = await startStack({ env: { FUSEGATE_WALL: 'bubblewrap' } });
  const server = await stack.deploy(BILLING);
  expect((await server.call('billing_list_invoices')).content[0].text).toContain('INV-1');
});
