// A running Fusegate for a test or benchmark: in production mode when `npm run test:services` offers stores, else embedded.
import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createDatabase } from '@fusegate/prisma/testing';
import { probeWall } from '@fusegate/sandbox';
import { toScript, toUpload, type Code } from './bundles.ts';
import { bodyOf, send, type Answer, type Sending } from './http.ts';
import { freePort } from './loopback.ts';
import { startNode, type FusegateNode } from './node.ts';

interface Stores {
  databaseUrl: string;
  redisUrl: string;
}

const { TEST_DATABASE_URL: databaseUrl, TEST_REDIS_URL: redisUrl } = process.env;
export const TEST_STORES: Stores | undefined = databaseUrl && redisUrl ? { databaseUrl, redisUrl } : undefined;

export interface TestServer {
  id: string;
  tenantId: string;
  url: string;
  /** An agent token that may call everything. */
  token: string;
  tokenId: string;
  deployToken: string;
  upload(code: Code): Promise<Answer>;
  /** One request in the 2025 protocol. `via` is the URL of another node. */
  rpc(method: string, params?: object, options?: Sending & { via?: string }): Promise<Answer>;
  /** The result of a tool call. Throws when the gateway refuses it. */
  call(tool: string, args?: object, options?: Sending & { via?: string }): Promise<Answer['body']>;
}

export interface Stack extends AsyncDisposable {
  url: string;
  env: Record<string, string>;
  operatorToken: string;
  node: FusegateNode;
  /** A request under `/api/v1`, by default as the operator. */
  api(method: string, path: string, body?: unknown, options?: Sending): Promise<Answer>;
  createTenant(name?: string): Promise<string>;
  /** With nothing deployed, by default in a new tenant. */
  createServer(tenantId?: string): Promise<TestServer>;
  deploy(code: Code, options?: { tenantId?: string; secrets?: Record<string, string> }): Promise<TestServer>;
  /** The tenant's export, parsed, without its checkpoint. */
  events(tenantId: string): Promise<Answer['body'][]>;
  /** Another node on the same stores and public URL. Production mode only. */
  addNode(env?: Record<string, string>): Promise<FusegateNode>;
  /** Stops the first node if it still runs, and starts it again on its port. */
  restart(signal?: NodeJS.Signals, env?: Record<string, string>): Promise<void>;
  close(): Promise<void>;
}

interface StackOptions {
  env?: Record<string, string>;
  /** `null` asks for embedded mode. */
  stores?: Stores | null;
  nodeFlags?: string[];
}

async function createServer(stack: Stack, tenantId: string): Promise<TestServer> {
  const { id, url } = bodyOf(await stack.api('POST', `/tenants/${tenantId}/servers`, { name: 'test' }));
  const agent = bodyOf(await stack.api('POST', `/servers/${id}/tokens`, { name: 'agent', kind: 'agent' }));
  const deployer = bodyOf(await stack.api('POST', `/servers/${id}/tokens`, { name: 'ci', kind: 'deploy' }));
  const rpc: TestServer['rpc'] = (method, params, { via = stack.url, ...options } = {}) =>
    send('POST', `${via}/mcp/${id}`, {
      token: agent.token,
      body: { jsonrpc: '2.0', id: 1, method, params },
      ...options,
    });
  return {
    id,
    tenantId,
    url,
    token: agent.token,
    tokenId: agent.id,
    deployToken: deployer.token,
    upload: async (code) =>
      send('POST', `${stack.url}/servers/${id}/deploy`, {
        token: deployer.token,
        body: toUpload(await toScript(code)),
      }),
    rpc,
    async call(name, args, options) {
      const answer = await rpc('tools/call', { name, arguments: args }, options);
      if (!answer.body?.result) throw new Error(`HTTP ${answer.status}: ${answer.text}`);
      return answer.body.result;
    },
  };
}

export async function startStack({ stores = TEST_STORES, nodeFlags, ...options }: StackOptions = {}): Promise<Stack> {
  const dataDir = await mkdtemp(join(tmpdir(), 'fusegate-stack-'));
  const operatorToken = randomBytes(24).toString('hex');
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const env = {
    FUSEGATE_PORT: String(port),
    FUSEGATE_PUBLIC_URL: url,
    FUSEGATE_DATA_DIR: dataDir,
    FUSEGATE_ADMIN_TOKEN: operatorToken,
    ...(stores && {
      DATABASE_URL: await createDatabase(stores.databaseUrl),
      REDIS_URL: stores.redisUrl,
      FUSEGATE_MASTER_KEY: randomBytes(32).toString('base64'),
      // So that production mode can be tested on a machine that cannot jail.
      ...((await probeWall()) && { FUSEGATE_WALL: 'vm' }),
    }),
    ...options.env,
  };
  const others: FusegateNode[] = [];

  const stack: Stack = {
    url,
    env,
    operatorToken,
    node: await startNode(env, nodeFlags),
    api: (method, path, body, sending) =>
      send(method, `${url}/api/v1${path}`, { token: operatorToken, body, ...sending }),
    createTenant: async (name = 'acme') => bodyOf(await stack.api('POST', '/tenants', { name })).id,
    createServer: async (tenantId) => createServer(stack, tenantId ?? (await stack.createTenant())),
    async deploy(code, { tenantId, secrets = {} } = {}) {
      const server = await stack.createServer(tenantId);
      for (const [name, value] of Object.entries(secrets)) {
        bodyOf(await stack.api('PUT', `/servers/${server.id}/secrets/${name}`, { value }));
      }
      bodyOf(await server.upload(code));
      return server;
    },
    async events(tenantId) {
      const { text } = await stack.api('GET', `/tenants/${tenantId}/audit/export`);
      const lines = text.trimEnd().split('\n');
      return lines.slice(0, -1).map((line) => JSON.parse(line));
    },
    async addNode(changes) {
      const node = await startNode({ ...env, FUSEGATE_PORT: String(await freePort()), ...changes }, nodeFlags);
      others.push(node);
      return node;
    },
    async restart(signal, changes) {
      await stack.node.stop(signal);
      stack.node = await startNode({ ...env, ...changes }, nodeFlags);
    },
    async close() {
      await Promise.all([stack.node, ...others].map((node) => node.stop('SIGKILL')));
      await rm(dataDir, { recursive: true, force: true });
    },
    [Symbol.asyncDispose]: () => stack.close(),
  };
  return stack;
}
