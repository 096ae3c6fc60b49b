// The official SDK 1.32 with one long-lived session and JSON replies. It is fastest when the body is parsed for it.
import { createServer } from 'node:http';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { listenOnLoopback } from '../../e2e/loopback.ts';
import { authenticated, LISTING, TOOL } from './tools.ts';

const mcp = new McpServer({ name: 'orders', version: '1.0.0' });
mcp.registerTool(...TOOL);
if (LISTING.tools.length > 0) mcp.server.setRequestHandler(ListToolsRequestSchema, () => LISTING);
const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => 'bench', enableJsonResponse: true });
await mcp.connect(transport);

const server = createServer(
  authenticated((request, response) => {
    if (process.argv[2] !== 'parsed') return void transport.handleRequest(request, response);
    const chunks: Buffer[] = [];
    request.on('data', (chunk: Buffer) => chunks.push(chunk));
    request.on(
      'end',
      () => void transport.handleRequest(request, response, JSON.parse(Buffer.concat(chunks).toString())),
    );
  }),
);
process.on('disconnect', () => process.exit()).send?.(await listenOnLoopback(server));
