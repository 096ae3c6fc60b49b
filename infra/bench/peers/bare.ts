// No MCP server, but what none can beat: Node's HTTP server handing each body straight to the tool.
import { createServer } from 'node:http';
import { listenOnLoopback } from '../../e2e/loopback.ts';
import { TOOL } from './tools.ts';

const [, { inputSchema }, answer] = TOOL;
const server = createServer((request, response) => {
  const chunks: Buffer[] = [];
  request.on('data', (chunk: Buffer) => chunks.push(chunk));
  request.on('end', () => {
    const { id, method, params } = JSON.parse(Buffer.concat(chunks).toString());
    const result = method === 'tools/call' ? answer(inputSchema.parse(params.arguments)) : {};
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ jsonrpc: '2.0', id, result }));
  });
});
process.on('disconnect', () => process.exit()).send?.(await listenOnLoopback(server));
