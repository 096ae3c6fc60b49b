// What happens to a request at an MCP endpoint, up to the point where `call-path.ts` takes a call over.
import type { IncomingHttpHeaders } from 'node:http';
import { isRecord, Fault } from '@fusegate/sdk/contracts';
import { authenticate, peekAgent, type Credential } from './authenticate.ts';
import { countValues } from './json.ts';
import { readAsk } from './protocol/asks.ts';
import { serveCall, type CallsDeps } from './protocol/calls.ts';
import { replyWithFailure, replyWithFault, type Reply } from './protocol/errors.ts';
import { answerMethod } from './protocol/methods.ts';
import { isRequestId, parseRequest, type McpRequest } from './protocol/parse.ts';
import { clientKey, readSession } from './protocol/session.ts';
import { unwrapCall } from './search/call-through.ts';
import { serveOwnTool, type SearchDeps } from './search/serve-search.ts';
import type { Exchange } from './streams/exchange.ts';
import { openRequests, relayedAnswers } from './streams/held.ts';
import { listenInSession, type ListenDeps } from './streams/listen.ts';
import { loadServerOf, type Visit } from './visit.ts';

const UNCOUNTED_CHARS = 4096;
/** What a parsed value takes up, however short its text. */
const VALUE_BYTES = 48;
const RELAY_WINDOW_MS = 1000;

export type ServeDeps = Parameters<typeof authenticate>[0] & CallsDeps & ListenDeps & SearchDeps;

export interface Inbound {
  httpMethod: string;
  credential: Credential;
  headers: IncomingHttpHeaders;
  body: string;
  exchange: Exchange;
}

/** Resolves with nothing when the answer is a stream that stays open. */
export async function serveRequest(deps: ServeDeps, inbound: Inbound): Promise<Reply | undefined> {
  const { httpMethod, credential, headers, body, exchange } = inbound;

  // 1. Authenticate.
  const agent = peekAgent(deps, credential) ?? (await authenticate(deps, credential));
  const server = deps.directory.servers.peek(agent.serverKey) ?? (await loadServerOf(deps.directory, agent));
  const visit: Visit = { credential, agent, server, session: readSession(headers), headers, exchange };
  exchange.reader = agent;
  if (httpMethod !== 'POST') return serveSession(deps, visit, httpMethod);

  // 2. Parse.
  const parsed = parseRequest(body, headers);
  if (parsed.kind === 'malformed') return replyWithFailure(parsed.id, parsed.failure);
  if (parsed.kind === 'silent') return pass(deps, visit, parsed.message, body.length);
  const request = server.toolSearch ? unwrapCall(visit, parsed) : parsed;

  const isLarge = body.length > UNCOUNTED_CHARS;
  const letGo = isLarge && openRequests.hold(agent, body.length + VALUE_BYTES * countValues(request.params));
  try {
    const { tracing } = deps.telemetry;
    if (tracing) return await tracing.traceRequest(visit, request, async () => answer(deps, visit, request));
    return await answer(deps, visit, request);
  } finally {
    // A call can outlast its connection, and a stream its answer.
    if (letGo) exchange.onClose(letGo);
  }
}

function answer(deps: ServeDeps, visit: Visit, request: McpRequest): Reply | Promise<Reply | undefined> {
  const ask = readAsk(request);
  if (ask && 'code' in ask) return replyWithFailure(request.id, ask);
  if (ask)
    return (visit.server.toolSearch && serveOwnTool(deps, visit, request, ask)) ?? serveCall(deps, visit, request, ask);
  const closed = visit.server.whyClosed(visit.agent.principal.id);
  return closed ? replyWithFault(request.id, new Fault('forbidden', closed)) : answerMethod(deps, visit, request);
}

/** A 2025 client's cancellation, or its answer to a request of ours, goes to whichever node holds the call. */
async function pass(
  { watch }: ServeDeps,
  { agent, server, session }: Visit,
  message: Record<string, unknown>,
  chars: number,
): Promise<Reply> {
  const { id, method, params, result } = message;
  const from = { serverId: server.id, client: clientKey(agent, session) };
  // Clients without a session may share a token and so their request ids. Those of our own requests are random.
  if (session && method === 'notifications/cancelled' && isRecord(params) && isRequestId(params.requestId)) {
    await watch.relay({ kind: 'cancel', ...from, requestId: params.requestId });
  } else if (session && typeof id === 'string' && !server.whyClosed(agent.principal.id)) {
    if (chars > UNCOUNTED_CHARS) setTimeout(relayedAnswers.hold(agent, chars), RELAY_WINDOW_MS).unref();
    await watch.relay({ kind: 'answer', ...from, id, result });
  }
  return { status: 202 };
}

/** Any other status than 405 would make a client that gets no stream try again for hours. */
async function serveSession(deps: ServeDeps, visit: Visit, httpMethod: string): Promise<Reply | undefined> {
  const { agent, server, session } = visit;
  if (httpMethod === 'GET' && !server.whyClosed(agent.principal.id) && (await listenInSession(deps, visit)))
    return undefined;
  if (httpMethod !== 'DELETE' || !session) return { status: 405, headers: { allow: 'POST' } };
  const client = clientKey(agent, session);
  await deps.shelf.remove(server.tenantId, client);
  await deps.watch.relay({ kind: 'ended', serverId: server.id, client });
  return { status: 204 };
}
