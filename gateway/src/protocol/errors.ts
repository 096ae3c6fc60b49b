import { faultHeaders } from '@fusegate/platform';
import { FAULT_STATUS, type Fault } from '@fusegate/sdk/contracts';
import type { RequestId } from '@modelcontextprotocol/server';

/** What to send. A body, when there is one, is JSON. */
export interface Reply {
  status: number;
  headers?: Record<string, string>;
  body?: string;
}

/** A JSON-RPC error whose code and HTTP status the MCP specification fixes. */
export interface ProtocolFailure {
  status: number;
  code: number;
  message: string;
  data?: unknown;
}

export function replyWithFailure(id: RequestId | null, { status, code, message, data }: ProtocolFailure): Reply {
  return { status, body: JSON.stringify({ jsonrpc: '2.0', id, error: { code, message, data } }) };
}

/** MCP reserves the codes below -32000, so a refusal of ours uses its HTTP status as its JSON-RPC code. */
export function replyWithFault(id: RequestId | null, fault: Fault, callId?: string): Reply {
  const { code, retryAfterMs } = fault;
  const message = callId ? `${fault.message} (call ${callId})` : fault.message;
  const status = FAULT_STATUS[code];
  const data = { code, retryAfterMs, callId };
  return { ...replyWithFailure(id, { status, code: status, message, data }), headers: faultHeaders(fault) };
}
