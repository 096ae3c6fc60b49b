// Outside MCP servers for tests, each on a loopback port of its own.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import type { McpServer as OlderServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler, type McpServer } from '@modelcontextprotocol/server';
import { bodyOf, send, type Answer } from './http.ts';
import { startBackend, type Backend, type Received } from './loopback.ts';
import type { Stack, TestServer } from './stack.ts';

export const OPEN_LOOPBACK = { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' };

export interface Upstream extends Backend {
  /** The JSON-RPC messages with this method that it has been sent. */
  sent(method: string): (Received & { message: Answer['body'] })[];
}

type Handle = (request: IncomingMessage, response: ServerResponse, message: Answer['body']) => unknown;

export async function startUpstream(handle: Handle): Promise<Upstream> {
  const parse = (body: string): Answer['body'] => (body ? JSON.parse(body) : undefined);
  const backend = await startBackend(async ({ body }, response) => {
    const closed = new Promise((resolve) => response.on('close', resolve));
    await handle(response.req, response, parse(body));
    await closed;
  });
  return {
    ...backend,
    url: `${backend.url}/mcp`,
    sent: (method) =>
      backend.requests
        .map((request) => ({ ...request, message: parse(request.body) }))
        .filter(({ message }) => message?.method === method),
  };
}

/** The 2025 protocol, with a session and a server for each client. */
export async function startOlderUpstream(
  create: () => { server: OlderServer; cleanup?: (sessionId: string) => void },
): Promise<Upstream & { sessions: Map<string, StreamableHTTPServerTransport> }> {
  const sessions = new Map<string, StreamableHTTPServerTransport>();
  const upstream = await startUpstream(async (request, response, message) => {
    const id = request.headers['mcp-session-id']?.toString();
    if (id) return sessions.get(id)?.handleRequest(request, response, message) ?? response.writeHead(404).end();
    const { server, cleanup } = create();
    const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (sessionId) => void sessions.set(sessionId, transport),
      onsessionclosed: (sessionId) => (sessions.delete(sessionId), cleanup?.(sessionId)),
    });
    await server.connect(transport);
    return transport.handleRequest(request, response, message);
  });
  return { ...upstream, sessions };
}

/** The 2026-07-28 protocol. */
export async function startModernUpstream(
  create: () => McpServer,
): Promise<Upstream & Pick<ReturnType<typeof createMcpHandler>, 'notify'>> {
  const handler = createMcpHandler(create);
  return { ...(await startUpstream(toNodeHandler(handler))), notify: handler.notify };
}

/** The official reference server. Its own command would listen on every address. */
export async function startEverything(): Promise<Upstream> {
  const { createServer } = await import(
    import.meta.resolve('@modelcontextprotocol/server-everything/dist/server/index.js')
  );
  return startOlderUpstream(createServer);
}

export interface RemoteServer extends Pick<TestServer, 'id' | 'tenantId' | 'url' | 'token' | 'rpc' | 'call'> {
  /** A request under the server's own path in the API. */
  api: Stack['api'];
}

export async function front(
  stack: Stack,
  remote: { url: string; headers?: object },
  tenantId?: string,
): Promise<RemoteServer> {
  const path = `/tenants/${tenantId ?? (await stack.createTenant())}/servers`;
  const server = bodyOf(
    await stack.api('POST', path, { name: 'remote', remote: { url: remote.url, headers: remote.headers } }),
  );
  const api: Stack['api'] = (method, rest, ...more) => stack.api(method, `/servers/${server.id}${rest}`, ...more);
  const { token } = bodyOf(await api('POST', '/tokens', { name: 'agent', kind: 'agent' }));
  const rpc: TestServer['rpc'] = (method, params, options) =>
    send('POST', server.url, { token, body: { jsonrpc: '2.0', id: 1, method, params }, ...options });
  const call: TestServer['call'] = async (name, args, options) =>
    bodyOf(await rpc('tools/call', { name, arguments: args }, options)).result;
  return { ...server, token, api, rpc, call };
}
