// How each end of a call is put to the client.
import type { CallFailure, Fault, FaultCode } from '@fusegate/sdk/contracts';
import { INTERNAL_ERROR, INVALID_PARAMS } from '@modelcontextprotocol/server';
import type { Server } from '../directory/servers.ts';
import { replyWithFailure, replyWithFault, type Reply } from './errors.ts';
import type { McpRequest } from './parse.ts';
import { replyWithResult } from './results.ts';

export const MISSING_CAPABILITY = -32021;
/** The 2025 protocol's own code. Later revisions use "invalid params". */
const RESOURCE_NOT_FOUND = -32002;
/** Refusals that the model itself can put right or must pass on, and so must read. */
const FOR_THE_MODEL: FaultCode[] = [
  'dlp_blocked',
  'repeated_failure',
  'too_large',
  'account_required',
  'call_awaits_approval',
  'call_denied',
  'call_approval_used',
  'too_many_waiting_calls',
];

/** Clients show a tool's error to the model, and a JSON-RPC error only to their user. */
function replyForModel(request: McpRequest, server: Server, text: string, data: object): Reply {
  if (request.method === 'tools/call')
    return replyWithResult(request, server, { content: [{ type: 'text', text }], isError: true });
  return replyWithFailure(request.id, { status: 200, code: INTERNAL_ERROR, message: text, data });
}

export function replyWithCallFault(
  request: McpRequest,
  server: Server,
  { fault, hasRun, callId }: { fault: Fault; hasRun?: true; callId: string },
): Reply {
  const { code } = fault;
  const message = `${fault.message} (call ${callId})`;
  if (hasRun || FOR_THE_MODEL.includes(code))
    return replyForModel(request, server, `${code}: ${message}`, { code, callId });
  if (code !== 'not_found' && code !== 'bad_request') return replyWithFault(request.id, fault, callId);
  const isResource = request.method === 'resources/read';
  return replyWithFailure(request.id, {
    status: 200,
    code: isResource && request.era === 'legacy' ? RESOURCE_NOT_FOUND : INVALID_PARAMS,
    message,
    data: { code, callId, uri: isResource ? request.params.uri : undefined },
  });
}

export function replyWithCallFailure(request: McpRequest, server: Server, { error }: CallFailure): Reply {
  const isModern = request.era === 'modern';
  if (error.code === MISSING_CAPABILITY) {
    return isModern
      ? replyWithFailure(request.id, { ...error, status: 400 })
      : replyForModel(request, server, error.message, {});
  }
  const code = isModern && error.code === RESOURCE_NOT_FOUND ? INVALID_PARAMS : error.code;
  return replyWithFailure(request.id, { ...error, code, status: 200 });
}
