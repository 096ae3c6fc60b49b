// A call of `call_tool` or `call_read_only_tool` becomes the call that it names before anything else looks at it, and
// only once. From there it is on the one call path, which knows of the wrapper only whether it may do more than read.
import { isRecord, Fault } from '@fusegate/sdk/contracts';
import type { Offer } from '../catalog.ts';
import { MAX_NAME_CHARS } from '../protocol/asks.ts';
import type { Reply } from '../protocol/errors.ts';
import type { McpRequest } from '../protocol/parse.ts';
import { replyWithResult } from '../protocol/results.ts';
import type { Verdict } from '../verdict.ts';
import type { Visit } from '../visit.ts';
import { ownNames } from './own-tools.ts';

/** Any other request, and a wrapper that is badly filled in, stays as it is. */
export function unwrapCall({ agent, server }: Visit, request: McpRequest): McpRequest {
  const { method, params } = request;
  if (method !== 'tools/call' || !isRecord(params.arguments)) return request;
  const { read, any } = ownNames(agent, server);
  if (params.name !== read && params.name !== any) return request;
  const { name, arguments: sent, ...stray } = params.arguments;
  // Arguments put beside the name would be lost, and the tool would run without them.
  const isWhole = isRecord(sent ?? {}) && Object.keys(stray).length === 0;
  if (typeof name !== 'string' || name.length > MAX_NAME_CHARS || !isWhole) return request;
  return { ...request, params: { ...params, name, arguments: sent }, through: params.name === read ? 'read' : 'any' };
}

export function notReadOnly({ name }: Offer): Fault {
  return new Fault('bad_request', `"${name}" is not read-only, so nothing ran. Call it as its "callWith" says.`);
}

/** Clients show a tool's error to the model, and a JSON-RPC error only to their user. */
export function replyWithAdvice(request: McpRequest, { server }: Visit, text: string): Reply {
  return replyWithResult(request, server, { content: [{ type: 'text', text }], isError: true });
}

/** Where it was the model that chose the wrong name or the wrong wrapper. */
export function replyToMistake(request: McpRequest, visit: Visit, verdict: Verdict): Reply | undefined {
  if (!('fault' in verdict) || verdict.hasRun) return undefined;
  const { code, message } = verdict.fault;
  if (code === 'bad_request') return replyWithAdvice(request, visit, `${code}: ${message}`);
  if (code !== 'not_found') return undefined;
  const { search } = ownNames(visit.agent, visit.server);
  return replyWithAdvice(request, visit, `${code}: No tool of that name is available to you. Find one with ${search}.`);
}
