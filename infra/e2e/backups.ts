// The installations that the tests of backups start from, and restore into.
import { hash } from 'node:crypto';
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createDatabase } from '@fusegate/prisma/testing';
import { withTools } from './bundles.ts';
import { runCli, type CliResult } from './cli.ts';
import { bodyOf, send, type Answer } from './http.ts';
import { freePort } from './loopback.ts';
import { startNode, type FusegateNode } from './node.ts';
import type { Stack, TEST_STORES, TestServer } from './stack.ts';

type Env = Record<string, string>;

export const KEPT_BACKUPS = join(import.meta.dirname, 'fixtures/backups');
const SECRET = 'a secret with "quotes", a \\ and a ☃';
/** A result may not hold a secret, so the connector answers with its digest. */
export const SECRET_DIGEST = hash('sha256', SECRET);

export function deployVault(stack: Stack, tenantId?: string): Promise<TestServer> {
  const code = withTools(
    `(sdk.defineCredentials({ API_KEY: { label: 'Key', type: 'api_key' } }),
      f.query('vault.digest').handle(async () => {
        const bytes = new TextEncoder().encode(sdk.requireCredential('API_KEY'));
        const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', bytes));
        return [...digest].map((byte) => byte.toString(16).padStart(2, '0')).join('');
      }))`,
    `f.mutation('vault.note').withNumber('n', 'A number').handle(() => 'noted')`,
  );
  return stack.deploy(code, { tenantId, secrets: { API_KEY: SECRET } });
}

export async function masterKeyOf({ env }: Stack): Promise<string> {
  return env.FUSEGATE_MASTER_KEY ?? (await readFile(join(env.FUSEGATE_DATA_DIR ?? '', 'master.key'), 'utf8')).trim();
}

/** The settings of an installation that has never run: in production mode on `stores`, else embedded in `folder`. */
export async function emptyPlace(folder: string, stores: typeof TEST_STORES, settings: Env): Promise<Env> {
  return {
    ...settings,
    FUSEGATE_PORT: String(await freePort()),
    FUSEGATE_DATA_DIR: join(await mkdtemp(join(folder, 'place-')), 'data'),
    ...(stores && { DATABASE_URL: await createDatabase(stores.databaseUrl), REDIS_URL: stores.redisUrl }),
  };
}

export interface Restored extends FusegateNode, AsyncDisposable {
  api(method: string, path: string, body?: unknown): Promise<Answer>;
  call(server: { id: string; token: string }, tool: string, args?: object): Promise<Answer>;
  /** Exports a log, and runs `mcpfusion audit verify` on it. */
  audit(tenantId: string, witnesses?: object[]): Promise<CliResult & { events: Answer['body'][] }>;
}

export async function startRestored(env: Env): Promise<Restored> {
  const node = await startNode(env);
  const api: Restored['api'] = (method, path, body) =>
    send(method, `${node.url}/api/v1${path}`, { token: env.FUSEGATE_ADMIN_TOKEN, body });
  return {
    ...node,
    api,
    call: ({ id, token }, name, args) =>
      send('POST', `${node.url}/mcp/${id}`, {
        token,
        body: { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } },
      }),
    async audit(tenantId, witnesses) {
      const cwd = join(env.FUSEGATE_DATA_DIR ?? '', '..');
      const exported = await api('GET', `/audit/logs/${tenantId}/export`);
      bodyOf(exported);
      await writeFile(join(cwd, 'key.pem'), (await api('GET', '/audit/key?all=true')).text);
      await writeFile(join(cwd, 'audit.ndjson'), exported.text);
      await writeFile(join(cwd, 'kept.json'), JSON.stringify(witnesses ?? []));
      const kept = witnesses ? ['--checkpoint', 'kept.json'] : [];
      const result = await runCli(['audit', 'verify', 'audit.ndjson', '--key', 'key.pem', ...kept], { cwd });
      const records = exported.text.trimEnd().split('\n').slice(0, -1);
      return { ...result, events: records.map((line) => JSON.parse(line)) };
    },
    async [Symbol.asyncDispose]() {
      await node.stop('SIGKILL');
    },
  };
}
