// The two official MCP clients behind one shape. Each reaches a URL, or starts a command and speaks over its stdio.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OlderClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OlderStdioTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as OlderHttpTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

/** A `TestServer` will do. */
export type Endpoint = { url: string; token?: string } | { command: string; args: string[]; cwd?: string };

interface Connecting<Instance> {
  capabilities?: Record<string, object>;
  /** Runs before the handshake, which is when request handlers must be set. */
  prepare?(client: Instance): void;
}

const INFO = { name: 'fusegate-tests', version: '1.0.0' };

function withToken(token: string | undefined): { requestInit: RequestInit } {
  return { requestInit: { headers: token ? { authorization: `Bearer ${token}` } : {} } };
}

function disposable<Instance extends { close(): Promise<void> }>(client: Instance): Instance & AsyncDisposable {
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.close() });
}

/** `@modelcontextprotocol/client` 2.6, which speaks 2026-07-28 where the server does. */
export async function connectClient(
  endpoint: Endpoint,
  options: Connecting<Client> = {},
): Promise<Client & AsyncDisposable> {
  const client = new Client(INFO, { capabilities: options.capabilities, versionNegotiation: { mode: 'auto' } });
  options.prepare?.(client);
  await client.connect(
    'url' in endpoint
      ? new StreamableHTTPClientTransport(new URL(endpoint.url), withToken(endpoint.token))
      : new StdioClientTransport(endpoint),
  );
  return disposable(client);
}

/** `@modelcontextprotocol/sdk` 1.32, which speaks the 2025 protocol. */
export async function connectOlderClient(
  endpoint: Endpoint,
  options: Connecting<OlderClient> = {},
): Promise<OlderClient & AsyncDisposable> {
  const client = new OlderClient(INFO, { capabilities: options.capabilities });
  options.prepare?.(client);
  await client.connect(
    'url' in endpoint
      ? new OlderHttpTransport(new URL(endpoint.url), withToken(endpoint.token))
      : new OlderStdioTransport(endpoint),
  );
  return disposable(client);
}

/** For `test.each(CLIENTS)('$name …', ({ connect }) => …)`. */
export const CLIENTS = [
  { name: 'client 2.6', connect: connectClient },
  { name: 'sdk 1.32', connect: connectOlderClient },
];
