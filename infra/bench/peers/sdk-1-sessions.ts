// The official SDK 1.32 as it is usually served: a session for each client, and replies as event streams.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { listenOnLoopback } from '../../e2e/loopback.ts';
import { TOOL } from './tools.ts';

const sessions = new Map<unknown, StreamableHTTPServerTransport>();

async function open(): Promise<StreamableHTTPServerTransport> {
  const mcp = new McpServer({ name: 'orders', version: '1.0.0' });
  mcp.registerTool(...TOOL);
  const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
    sessionIdGenerator: () => (sessions.size === 0 ? 'bench' : randomUUID()),
    onsessioninitialized: (id) => void sessions.set(id, transport),
  });
  await mcp.connect(transport);
  return transport;
}

const server = createServer((request, response) => {
  const known = sessions.get(request.headers['mcp-session-id']);
  void Promise.resolve(known ?? open()).then((transport) => transport.handleRequest(request, response));
});
process.on('disconnect', () => process.exit()).send?.(await listenOnLoopback(server));
