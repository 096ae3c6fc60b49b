import { LATEST_PROTOCOL_VERSION, METHOD_NOT_FOUND, SUPPORTED_PROTOCOL_VERSIONS } from '@modelcontextprotocol/server';
import type { Agent } from '../directory/agents.ts';
import type { Server } from '../directory/servers.ts';
import { replyWithFailure, type Reply } from './errors.ts';
import { MODERN_VERSION, type McpRequest } from './parse.ts';
import { describeServer, replyWithResult } from './results.ts';

const CAPABILITIES = { tools: {} };
/** What a principal sees depends on its grants, and a deploy can change it at any moment. */
const CACHE_HINTS = { ttlMs: 0, cacheScope: 'private' };

function describe({ era, method, params }: McpRequest, agent: Agent, server: Server): object | undefined {
  const isModern = era === 'modern';
  if (method === 'ping') return {};
  if (method === 'tools/list') {
    const tools = server.release?.manifest.tools.filter(agent.mayCall).map(({ listing }) => listing) ?? [];
    return { tools, ...(isModern && CACHE_HINTS) };
  }
  if (method === 'server/discover' && isModern) {
    return { supportedVersions: [MODERN_VERSION], capabilities: CAPABILITIES, ...CACHE_HINTS };
  }
  if (method === 'initialize' && !isModern) {
    const asked = SUPPORTED_PROTOCOL_VERSIONS.find((version) => version === params.protocolVersion);
    const protocolVersion = asked ?? LATEST_PROTOCOL_VERSION;
    return { protocolVersion, capabilities: CAPABILITIES, serverInfo: describeServer(server) };
  }
  return undefined;
}

/** Answers every request that runs no code, from the stored manifest. */
export function answerFromManifest(request: McpRequest, agent: Agent, server: Server): Reply {
  const result = describe(request, agent, server);
  if (result) return replyWithResult(request, server, result);
  // To a 2025 client, 404 would mean that its session has ended.
  const status = request.era === 'modern' ? 404 : 200;
  const message = `Method not found: ${request.method.slice(0, 128)}`;
  return replyWithFailure(request.id, { status, code: METHOD_NOT_FOUND, message });
}
