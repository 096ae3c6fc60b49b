import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { bodyOf, send } from '../e2e/http.ts';
import { startServices } from '../e2e/services.ts';
import { startStack, type Stack, type TestServer } from '../e2e/stack.ts';
import type { PeerSettings } from './peers/tools.ts';
import type { Endpoint } from './wrk.ts';

export interface Contender extends Endpoint, AsyncDisposable {
  name: string;
  /** How many events its audit chain holds. Peers keep none. */
  sealed?(): Promise<number>;
}

export interface Fusegate extends Contender {
  stack: Stack;
  server: TestServer;
}

const PEERS = {
  bare: { name: 'No MCP: bare node:http', file: 'bare', args: [] },
  'sdk-1': { name: 'SDK 1.32, handed a parsed body', file: 'sdk-1', args: ['parsed'] },
  'sdk-1-alone': { name: 'SDK 1.32, reading the body itself', file: 'sdk-1', args: [] },
  'sdk-1-sessions': { name: 'SDK 1.32, with sessions and streams', file: 'sdk-1-sessions', args: [] },
  'sdk-2': { name: 'SDK 2.6', file: 'sdk-2', args: [] },
};
export const ORDERS = { entry: join(import.meta.dirname, 'connectors/orders.ts') };
export const NEVER_MET = { limit: 1_000_000_000, windowMs: 60_000 };
export const CLIENT = { name: 'bench', version: '1' };

/** Gives the id of the session that it began. */
export async function initialize(url: string, token?: string): Promise<string> {
  const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: CLIENT };
  const body = { jsonrpc: '2.0', id: 0, method: 'initialize', params };
  const answer = await send('POST', url, { token, body, headers: { accept: 'application/json, text/event-stream' } });
  bodyOf(answer);
  return String(answer.headers.get('mcp-session-id'));
}

export async function startPeer(
  peer: keyof typeof PEERS,
  settings: PeerSettings = {},
  token?: string,
): Promise<Contender> {
  const { name, file, args } = PEERS[peer];
  const child = fork(join(import.meta.dirname, `peers/${file}.ts`), args, {
    env: { BENCH_PEER: JSON.stringify(settings) },
  });
  const [port] = await once(child, 'message');
  const url = `http://127.0.0.1:${port}/mcp`;
  await initialize(url, token);
  return {
    name,
    url,
    headers: { 'mcp-session-id': 'bench', ...(token && { authorization: `Bearer ${token}` }) },
    [Symbol.asyncDispose]: async () => void child.kill(),
  };
}

/** With authentication, a rate limit, the sandbox and audit on. */
export async function startFusegate(
  mode: 'production' | 'embedded',
  { nodeFlags }: { nodeFlags?: string[] } = {},
): Promise<Fusegate> {
  await using opened = new AsyncDisposableStack();
  const stores = mode === 'production' ? opened.adopt(await startServices(), (services) => services.stop()) : null;
  const stack = opened.use(
    await startStack({ stores, nodeFlags, env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } }),
  );
  const server = await stack.deploy(ORDERS);
  bodyOf(await stack.api('PATCH', `/servers/${server.id}`, { rateLimit: NEVER_MET }));
  const running = opened.move();
  return {
    name: `Fusegate, ${mode}`,
    url: server.url,
    headers: { authorization: `Bearer ${server.token}` },
    stack,
    server,
    sealed: async () => bodyOf(await stack.api('GET', `/tenants/${server.tenantId}/audit/checkpoint`)).size,
    [Symbol.asyncDispose]: () => running.disposeAsync(),
  };
}
