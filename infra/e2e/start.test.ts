import { readFileSync } from 'node:fs';
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { probeWall } from '@fusegate/sandbox';
import { expect, test, vi } from 'vitest';
import { listProcesses } from '../../sandbox/src/pool/priority.ts';
import { BILLING } from './bundles.ts';
import { CLIENTS } from './clients.ts';
import { send } from './http.ts';
import { freePort } from './loopback.ts';
import { startNode } from './node.ts';
import { startStack, TEST_STORES } from './stack.ts';

const closedPort = await freePort();
const PRODUCTION = {
  DATABASE_URL: `postgres://127.0.0.1:${closedPort}/fusegate`,
  REDIS_URL: `redis://127.0.0.1:${closedPort}`,
  FUSEGATE_MASTER_KEY: Buffer.alloc(32).toString('base64'),
  FUSEGATE_ADMIN_TOKEN: 'x'.repeat(32),
};

const failure = (env) =>
  startNode(env).then(
    (node) => node.stop(),
    (error) => error.message,
  );
function isRunning(pid) {
  try {
    return !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
  } catch {
    return false;
  }
}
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
  [{ FUSEGATE_WALL: 'off' }, 'FUSEGATE_WALL must be one of'],
  [{ ...PRODUCTION, PATH: '' }, 'Production mode needs the jail.*set FUSEGATE_WALL'],
  [{ ...PRODUCTION, FUSEGATE_WALL: 'none' }, 'Production mode needs the jail'],
  [{ FUSEGATE_PORT: 'eighty' }, 'FUSEGATE_PORT'],
  [{ FUSEGATE_ADMIN_TOKEN: 'short' }, 'FUSEGATE_ADMIN_TOKEN'],
  [{ FUSEGATE_EGRESS_ALLOW_PRIVATE: '10.0.0.0/99' }, 'FUSEGATE_EGRESS_ALLOW_PRIVATE'],
  [{ REDIS_URL: 'redis://127.0.0.1' }, 'DATABASE_URL is not'],
])('%o is refused in one line', async (env, cause) => {
  expect(await failure(env)).toMatch(oneLine(cause));
});

test.skipIf(await probeWall())('workers are jailed by default, and none outlives a killed server', async () => {
  await using stack = await startStack();
  expect(stack.node.output()).toContain('Walls around connectors: isolate, process, bubblewrap.\n');
  expect((await stack.api('GET', '/health')).body.nodes[0].walls).toEqual(['isolate', 'process', 'bubblewrap']);
  const server = await stack.deploy(BILLING);
  expect((await server.call('billing_list_invoices')).content[0].text).toContain('INV-1');

  const descendants = await vi.waitFor(() => listProcesses(stack.node.pid).slice(1));
  expect(descendants.length).toBeGreaterThanOrEqual(3);
  await stack.node.stop('SIGKILL');
  await expect.poll(() => descendants.filter(isRunning), { timeout: 30_000 }).toEqual([]);
});

test('without the jail it serves where that is allowed, and says so', async () => {
  await using stack = await startStack({ env: { PATH: '', ...(TEST_STORES && { FUSEGATE_WALL: 'gVisor' }) } });
  expect(stack.node.output()).toContain(
    `isolate, process${TEST_STORES ? ', gvisor (on your word)' : ''}. The jail is down: `,
  );
  expect((await stack.api('GET', '/health')).body.nodes[0].walls).not.toContain('bubblewrap');
  const server = await stack.deploy(BILLING);
  expect((await server.call('billing_list_invoices')).content[0].text).toContain('INV-1');
});
