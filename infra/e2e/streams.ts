import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import type { Answer } from './http.ts';

export interface OpenStream extends Disposable {
  status: number;
  /** The JSON-RPC messages so far. Wait for one with `expect.poll`. */
  messages: Answer['body'][];
  /** Resolves when the server ends it. */
  ended: Promise<void>;
}

/** A request whose answer may be a stream. Without a body it is a GET. */
export async function openStream(url: string, headers: Record<string, string>, body?: object): Promise<OpenStream> {
  const aborter = new AbortController();
  const response = await fetch(url, {
    method: body ? 'POST' : 'GET',
    headers: { accept: 'application/json, text/event-stream', 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
    signal: aborter.signal,
  });
  const messages: unknown[] = [];
  const lines = createInterface(Readable.from(response.body ?? []));
  lines.on('line', (line) => /^(data: )?\{/.test(line) && messages.push(JSON.parse(line.replace('data: ', ''))));
  const ended = new Promise<void>((resolve) => lines.on('close', resolve).on('error', resolve));
  return { status: response.status, messages, ended, [Symbol.dispose]: () => aborter.abort() };
}

/** The headers and body of a 2026-07-28 request. */
export function modernRequest(
  token: string,
  method: string,
  { _meta, ...params }: { name?: string; uri?: string; _meta?: object; [field: string]: unknown } = {},
): [headers: Record<string, string>, body: object] {
  const version = '2026-07-28';
  const name = params.name ?? params.uri;
  const envelope = {
    'io.modelcontextprotocol/protocolVersion': version,
    'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
  };
  return [
    {
      authorization: `Bearer ${token}`,
      'mcp-protocol-version': version,
      'mcp-method': method,
      ...(name && { 'mcp-name': name }),
    },
    { jsonrpc: '2.0', id: 1, method, params: { ...params, _meta: { ...envelope, ..._meta } } },
  ];
}
