// The official SDK 2.6, served as its documentation shows.
import { createServer } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { listenOnLoopback } from '../../e2e/loopback.ts';
import { LISTING, TOOL } from './tools.ts';

const handler = toNodeHandler(
  createMcpHandler(
    () => {
      const mcp = new McpServer({ name: 'orders', version: '1.0.0' });
      mcp.registerTool(...TOOL);
      if (LISTING.tools.length > 0) mcp.server.setRequestHandler('tools/list', () => LISTING);
      return mcp;
    },
    { responseMode: 'json' },
  ),
);
const server = createServer((request, response) => void handler(request, response));
process.on('disconnect', () => process.exit()).send?.(await listenOnLoopback(server));
