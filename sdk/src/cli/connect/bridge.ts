// Passes messages between standard input and output and a server's URL, unchanged, in either protocol era.
// Every request gets an answer: a client that gets none waits for ever.
import {
  isJSONRPCErrorResponse,
  isJSONRPCRequest,
  isJSONRPCResultResponse,
  PROTOCOL_VERSION_META_KEY,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
  type StreamableHTTPClientTransportOptions,
} from '@modelcontextprotocol/client';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';
import { Fault } from '../../contracts/fault.ts';
import type { Shell } from '../shell.ts';
import { mirrorArguments } from './mirrored.ts';
import { reasonOf } from './oauth.ts';

const INTERNAL_ERROR = -32603;
const refusalSchema = z.object({
  error: z.object({ code: z.int(), message: z.string(), data: z.unknown().optional() }),
});
const toolsSchema = z.array(z.object({ name: z.string(), inputSchema: z.unknown() })).catch([]);

/** The gateway's own refusal says what to do next, so it is passed on as it is. */
function describeFailure(failure: unknown): z.infer<typeof refusalSchema>['error'] {
  try {
    return refusalSchema.parse(JSON.parse(failure instanceof SdkHttpError ? String(failure.data.text) : '')).error;
  } catch {
    return {
      code: INTERNAL_ERROR,
      message: failure instanceof Fault ? failure.message : `The request to the server failed: ${reasonOf(failure)}`,
    };
  }
}

/** Resolves when the client closes its end. */
export async function bridge(url: URL, options: StreamableHTTPClientTransportOptions, shell: Shell): Promise<void> {
  const local = new StdioServerTransport();
  const remote = new StreamableHTTPClientTransport(url, options);
  const pending = new Map<RequestId, { request: JSONRPCRequest; abort: AbortController }>();
  const inputSchemas = new Map<unknown, unknown>();
  const warn = (error: unknown): void => shell.warn(reasonOf(error));
  const toClient = (message: JSONRPCMessage): void => void local.send(message).catch(warn);

  function sendRequest(request: JSONRPCRequest): void {
    const { id, method, params } = request;
    const abort = new AbortController();
    pending.set(id, { request, abort });
    const fail = (failure: unknown): void => {
      if (pending.delete(id)) toClient({ jsonrpc: '2.0', id, error: describeFailure(failure) });
    };
    const headers = method === 'tools/call' ? mirrorArguments(inputSchemas.get(params?.name), params?.arguments) : {};
    const onRequestStreamEnd = (): void => fail(new Error('the connection ended early, so its outcome is unknown.'));
    remote.send(request, { headers, requestSignal: abort.signal, onRequestStreamEnd }).catch(fail);
  }

  /** In 2026-07-28, closing a request's stream is all there is to cancelling it. Gives whether that was so. */
  function cancel(id: unknown): boolean {
    const waiting = typeof id === 'string' || typeof id === 'number' ? pending.get(id) : undefined;
    if (!waiting) return false;
    pending.delete(waiting.request.id);
    waiting.abort.abort();
    return PROTOCOL_VERSION_META_KEY in (waiting.request.params?._meta ?? {});
  }

  local.onerror = warn;
  local.onmessage = (message) => {
    if (isJSONRPCRequest(message)) return sendRequest(message);
    if ('method' in message && message.method === 'notifications/cancelled' && cancel(message.params?.requestId))
      return;
    remote.send(message).catch(warn);
  };

  remote.onmessage = (message) => {
    if (isJSONRPCResultResponse(message)) {
      const { protocolVersion, tools } = message.result;
      const method = pending.get(message.id)?.request.method;
      if (method === 'initialize' && typeof protocolVersion === 'string') remote.setProtocolVersion(protocolVersion);
      if (method === 'tools/list')
        for (const tool of toolsSchema.parse(tools)) inputSchemas.set(tool.name, tool.inputSchema);
    }
    const id = isJSONRPCResultResponse(message) || isJSONRPCErrorResponse(message) ? message.id : undefined;
    if (id === undefined || pending.delete(id)) toClient(message);
  };

  const closed = new Promise<void>((resolve) => (local.onclose = resolve));
  await remote.start();
  await local.start();
  await closed;
  await remote.close();
}
