// What the tests of per-user accounts share: a connector and a remote server that report whose token reached them.
import { createServer } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import type { AccountProvider } from './account-provider.ts';
import type { Code } from './bundles.ts';
import { bodyOf, send } from './http.ts';
import { listenOnLoopback, startBackend, type Backend } from './loopback.ts';
import { addPerson, connectAgent, type TestPerson } from './people.ts';
import type { Stack, TestServer } from './stack.ts';

export const OPEN_LOOPBACK = { env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } };
export const FOR_CONNECTOR = { credential: 'NOTES_TOKEN', hosts: ['127.0.0.1'] };

/** It reads its credential once, as real connectors do. `calls` counts those that its isolate has had. */
export const NOTES: Code = {
  source: `import { defineCredentials, initMCPFusion, requireCredential, startServer } from '@mcpfusion/core';
    const credentials = defineCredentials({ NOTES_TOKEN: { label: 'Notes', type: 'token', required: true } });
    const f = initMCPFusion();
    let own, calls = 0;
    const whoami = f.query('whoami').withString('url', '').withOptionalString('token', '').handle(async ({ url, token }) => {
      own ??= requireCredential('NOTES_TOKEN');
      const response = await fetch(url, { headers: { authorization: 'Bearer ' + (token ?? own) } });
      const said = await response.json();
      console.log(said);
      return { ...said, own, calls: ++calls };
    });
    const registry = f.registry();
    registry.registerAll(whoami);
    startServer({ name: 'notes', registry, credentials });`,
};

/** Answers with the token's user, and echoes the token. `/first` echoes the first one that it ever had. */
export async function startNotesApi(provider: AccountProvider): Promise<Backend> {
  const backend = await startBackend(async ({ url, headers }, response) => {
    const user = (await provider.inspect(headers.authorization))?.user;
    if (!user || url === '/refuse') response.statusCode = 401;
    return { user, echo: url === '/first' ? backend.requests[0]?.headers.authorization : headers.authorization };
  });
  return backend;
}

export interface NotesServer extends AsyncDisposable {
  url: string;
  /** The `Authorization` of each request that had one. */
  tokens: string[];
}

/** An MCP server that takes only tokens which were issued for it, unless it `isOpen`, and names its provider as RFC 9728 says. */
export async function startNotesServer(
  provider: AccountProvider,
  settings: { resource?: string; isOpen?: boolean; onCall?: () => Promise<unknown> } = {},
): Promise<NotesServer> {
  const { resource, isOpen } = settings;
  const server = createServer();
  const origin = `http://127.0.0.1:${await listenOnLoopback(server)}`;
  const url = `${origin}/mcp`;
  const tokens: string[] = [];
  server.on('request', (request, response) => {
    const { authorization: echo = '' } = request.headers;
    if (echo) tokens.push(echo);
    if (request.url === '/about') {
      const metadata = {
        resource: resource ?? url,
        authorization_servers: [provider.issuer],
        scopes_supported: ['notes'],
      };
      return void response.setHeader('content-type', 'application/json').end(JSON.stringify(metadata));
    }
    void provider.inspect(echo).then(async (token) => {
      const challenge = { 'www-authenticate': `Bearer resource_metadata="${origin}/about"` };
      if (!isOpen && token?.audience !== url) return void response.writeHead(401, challenge).end();
      const handler = createMcpHandler(() => {
        const notes = new McpServer({ name: 'notes', version: '1' });
        notes.registerTool('whoami', { description: 'Says whose token came' }, async () => {
          await settings.onCall?.();
          return { content: [{ type: 'text', text: JSON.stringify({ user: token?.user, echo }) }] };
        });
        return notes;
      });
      await toNodeHandler(handler)(request, response);
    });
  });
  return { url, tokens, [Symbol.asyncDispose]: async () => server.close().closeAllConnections() };
}

export interface Caller extends TestPerson {
  /** The text of the tool's result. */
  ask(args?: object, options?: { via?: string; tool?: string }): Promise<string>;
}

/** Lets a member, by default a new one, call the server through an agent of theirs. */
export async function addCaller(
  stack: Stack,
  server: Pick<TestServer, 'id' | 'tenantId' | 'url'>,
  { args: usual = {}, role, member }: { args?: object; role?: string; member?: TestPerson } = {},
): Promise<Caller> {
  const person = member ?? (await addPerson(stack, server.tenantId, role));
  bodyOf(await stack.api('POST', `/servers/${server.id}/access`, { personId: person.id, tools: ['*'] }));
  const { access_token: token } = await connectAgent(stack, person, server.url);
  return {
    ...person,
    async ask(args, { via = stack.url, tool: name = 'whoami' } = {}) {
      const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: { ...usual, ...args } } };
      const answer = await send('POST', `${via}/mcp/${server.id}`, { token, body });
      return answer.body?.result?.content[0].text ?? `HTTP ${answer.status}: ${answer.text}`;
    },
  };
}

export function linkIn(text: string): string {
  const [link] = /http\S+\/accounts\/connect\/[\w/-]+/.exec(text) ?? [];
  if (!link) throw new Error(`No link is in: ${text}`);
  return link;
}
