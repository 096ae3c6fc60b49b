// The requests that run no code. None of them wakes an isolate.
import type { Database } from '@fusegate/prisma';
import { LATEST_PROTOCOL_VERSION, METHOD_NOT_FOUND, SUPPORTED_PROTOCOL_VERSIONS } from '@modelcontextprotocol/server';
import { listen, type ListenDeps } from '../streams/listen.ts';
import type { Visit } from '../visit.ts';
import { replyWithFailure, type Reply } from './errors.ts';
import { LISTS, replyWithPage, visibleOffers } from './lists.ts';
import { MODERN_VERSION, type McpRequest } from './parse.ts';
import { changePreference, PREFERENCE_METHODS, type PreferenceDeps } from './preferences.ts';
import { describeServer, replyWithResult } from './results.ts';
import { mintSessionId } from './session.ts';

/** All of them, whatever is deployed: a client reads this once, and the next deployment may offer more. */
const CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
};

/** Resolves with nothing when the answer is a stream. */
export async function answerMethod(
  deps: ListenDeps & PreferenceDeps & { db: Database },
  visit: Visit,
  request: McpRequest,
): Promise<Reply | undefined> {
  const { agent, server } = visit;
  const { era, method, params } = request;
  const list = LISTS.get(method);
  if (list) return replyWithPage(request, server, list.field, await visibleOffers(deps.db, agent, server, list.kind));

  const offered = { capabilities: CAPABILITIES, instructions: server.release?.manifest.instructions };
  if (era === 'modern') {
    if (method === 'server/discover')
      return replyWithResult(request, server, { supportedVersions: [MODERN_VERSION], ...offered });
    if (method === 'subscriptions/listen') return listen(deps, visit, request);
  } else {
    if (method === 'ping') return replyWithResult(request, server, {});
    if (PREFERENCE_METHODS.includes(method)) return changePreference(deps, visit, request);
    if (method === 'initialize') {
      const asked = SUPPORTED_PROTOCOL_VERSIONS.find((version) => version === params.protocolVersion);
      const result = {
        protocolVersion: asked ?? LATEST_PROTOCOL_VERSION,
        serverInfo: describeServer(server),
        ...offered,
      };
      return {
        ...replyWithResult(request, server, result),
        headers: { 'mcp-session-id': mintSessionId(params.capabilities) },
      };
    }
  }
  // To a 2025 client, 404 would mean that its session has ended.
  const status = era === 'modern' ? 404 : 200;
  return replyWithFailure(request.id, {
    status,
    code: METHOD_NOT_FOUND,
    message: `Method not found: ${method.slice(0, 128)}`,
  });
}
