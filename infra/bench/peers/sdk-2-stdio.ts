// The official SDK 2.6 over stdio, served as its documentation shows.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { TOOL } from './tools.ts';

serveStdio(() => {
  const mcp = new McpServer({ name: 'orders', version: '1.0.0' });
  mcp.registerTool(...TOOL);
  return mcp;
});
