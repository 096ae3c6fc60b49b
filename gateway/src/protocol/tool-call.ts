import type { Fault, ToolCall } from '@fusegate/sdk/contracts';
import { INVALID_PARAMS, type CallToolResult } from '@modelcontextprotocol/server';
import * as z from 'zod';
import type { Server } from '../directory/servers.ts';
import { replyWithFailure, replyWithFault, type ProtocolFailure, type Reply } from './errors.ts';
import type { McpRequest } from './parse.ts';
import { replyWithResult } from './results.ts';

/** How a call ended: with a result, even a failed one, or with a fault in place of any. */
export type Verdict = { callId: string; result: CallToolResult } | { callId: string; fault: Fault };

const paramsSchema = z.object({
  name: z.string().max(128),
  // Checked, not copied: the connector must see every key that was sent.
  arguments: z.custom<Record<string, unknown>>((value) => typeof value === 'object' && !Array.isArray(value)).nullish(),
});

export function readToolCall({ params }: McpRequest): ToolCall['params'] | ProtocolFailure {
  const { data } = paramsSchema.safeParse(params);
  if (data) return { name: data.name, arguments: data.arguments ?? {} };
  const message = 'tools/call takes "name", a string of at most 128 characters, and "arguments", an object.';
  return { status: 200, code: INVALID_PARAMS, message };
}

function replyWithVerdict(request: McpRequest, server: Server, verdict: Verdict): Reply {
  if ('result' in verdict) return replyWithResult(request, server, verdict.result);
  const { callId, fault } = verdict;
  if (fault.code !== 'not_found') return replyWithFault(request.id, fault, callId);
  const data = { code: fault.code, callId };
  return replyWithFailure(request.id, { status: 200, code: INVALID_PARAMS, message: fault.message, data });
}

export function replyToToolCall(request: McpRequest, server: Server, verdict: Verdict): Reply {
  const reply = replyWithVerdict(request, server, verdict);
  reply.headers = { ...reply.headers, 'fusegate-call-id': verdict.callId };
  return reply;
}
