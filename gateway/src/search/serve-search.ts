// Answers a search. It gives only what the principal could call just now, and runs none of a tenant's code.
import { randomUUIDv7 } from 'node:crypto';
import { formatEvent, toFault, unavailable } from '@fusegate/platform';
import type { Database } from '@fusegate/prisma';
import { Fault, type ManifestTool } from '@fusegate/sdk/contracts';
import type { CallPathDeps } from '../call-path.ts';
import { CallRecord } from '../call-record.ts';
import type { Offer } from '../catalog.ts';
import { admitOwn } from '../policy/own-limit.ts';
import { replyWithFault, type Reply } from '../protocol/errors.ts';
import { callableOffers } from '../protocol/lists.ts';
import type { McpRequest } from '../protocol/parse.ts';
import { replyWithResult } from '../protocol/results.ts';
import type { Ask } from '../resolve.ts';
import type { Visit } from '../visit.ts';
import { replyWithAdvice } from './call-through.ts';
import type { Finder } from './finder.ts';
import { MAX_QUERY_CHARS, MAX_RESULTS, ownNames, searchSchema, type OwnNames } from './own-tools.ts';

export const MAX_SEARCHES_PER_MINUTE = 300;
/** Results after the first stop here, where they would crowd out what search is meant to save. */
const MAX_RESULT_CHARS = 200_000;

export type SearchDeps = CallPathDeps & { db: Database; findTools: Finder };
type ToolAsk = Extract<Ask, { method: 'tools/call' }>;

function describeFound(found: Offer[], names: OwnNames): object[] {
  let chars = 0;
  return found
    .filter(({ json }, index) => (chars += json.length) <= MAX_RESULT_CHARS || index === 0)
    .map(({ json, verb }) => {
      const { name, title, description, inputSchema, annotations }: ManifestTool['listing'] = JSON.parse(json);
      return {
        name,
        callWith: verb === 'query' ? names.read : names.any,
        title,
        description,
        inputSchema,
        annotations,
      };
    });
}

async function search(deps: SearchDeps, { agent, server }: Visit, ask: ToolAsk): Promise<Offer[]> {
  const { data } = searchSchema.safeParse(ask.arguments);
  if (!data) {
    const message = `Send "query", of 1 to ${MAX_QUERY_CHARS} characters, and perhaps "limit", from 1 to ${MAX_RESULTS}.`;
    throw new Fault('bad_request', message);
  }
  const callable = await callableOffers(deps.db, agent, server, 'tool');
  const named = callable.filter(({ id, name }) => id === data.query || name === data.query);
  const ranked = await deps.findTools(server, data.query, callable);
  return [...new Set([...named, ...ranked.slice(0, data.limit)])].slice(0, data.limit);
}

async function serveSearch(deps: SearchDeps, visit: Visit, request: McpRequest, ask: ToolAsk): Promise<Reply> {
  const { agent, server, credential, exchange } = visit;
  const callId = (exchange.headers['fusegate-call-id'] = randomUUIDv7());
  const record = new CallRecord(deps.keyring, { callId, agent, server, address: credential.address, ask });
  const type = 'tool.search';
  try {
    const closed = server.whyClosed(agent.principal.id);
    if (closed) throw new Fault('forbidden', closed);
    await admitOwn(deps, visit, { what: 'searches', perMinute: MAX_SEARCHES_PER_MINUTE });
    const tools = describeFound(await search(deps, visit, ask), ownNames(agent, server));
    await deps.record(server.tenantId, formatEvent({ ...record.finished('ok'), type })).catch((error: unknown) => {
      throw unavailable('The gateway cannot record searches just now.', error);
    });
    const advice = tools.length === 0 ? 'No tool has any of these words. Try other ones.' : undefined;
    return replyWithResult(request, server, { content: [{ type: 'text', text: JSON.stringify({ tools, advice }) }] });
  } catch (error) {
    const fault = toFault(error, deps.log, callId);
    const { code, message } = fault;
    await deps.refusals.record({ ...record.finished(code === 'forbidden' ? 'disabled' : code), type });
    if (code === 'bad_request') return replyWithAdvice(request, visit, `${code}: ${message}`);
    return replyWithFault(request.id, fault, callId);
  }
}

/** Nothing when the ask is for a real tool. */
export function serveOwnTool(
  deps: SearchDeps,
  visit: Visit,
  request: McpRequest,
  ask: Ask,
): Reply | Promise<Reply> | undefined {
  if (ask.method !== 'tools/call' || request.through) return undefined;
  const { agent, server } = visit;
  const names = ownNames(agent, server);
  if (ask.key === names.search) return serveSearch(deps, visit, request, ask);
  // A wrapper that gets here could not be unwrapped. On a closed server the call path refuses it, like any call.
  if ((ask.key !== names.read && ask.key !== names.any) || server.whyClosed(agent.principal.id)) return undefined;
  const advice =
    'Nothing ran. Send only "name", the name of a tool, and "arguments", an object that holds all of its own.';
  return replyWithAdvice(request, visit, `bad_request: ${advice}`);
}
