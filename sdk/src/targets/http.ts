import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
  type AuthInfo,
  type Server,
} from '@modelcontextprotocol/server';
import type { Principal } from '../contracts/connector.ts';
import type { RequestContext } from './connection.ts';
import { guard, type Admitted, type GuardOptions } from './http-guard.ts';
import { ANYONE } from './principals.ts';
import { openServer, type Service } from './service.ts';
import type { Sessions } from './sessions.ts';

const EVENT_STREAM = 'text/event-stream';

/** The SDK hands `authInfo` to each handler untouched, which is how a request's principal reaches its call. */
function toAuthInfo(principal: Principal): AuthInfo {
  return { token: '', clientId: principal.id, scopes: [], extra: { principal } };
}

function identify({ http }: RequestContext): Principal {
  // This endpoint's requests have no `authInfo` but that of `toAuthInfo`.
  return (http?.authInfo?.extra?.principal as Principal | undefined) ?? ANYONE;
}

/** The SDK's transport answers 406 unless a 2025 client accepts both types. Real ones often name one, or none. */
function acceptingBoth(request: Request): Request {
  const accept = request.headers.get('accept') ?? '';
  if (accept.includes(EVENT_STREAM) && accept.includes('application/json')) return request;
  const headers = new Headers(request.headers);
  headers.set('accept', `application/json, ${EVENT_STREAM}`);
  return new Request(request.url, { method: request.method, headers, signal: request.signal });
}

async function answerInJson(server: Server, { request, body }: Admitted, authInfo: AuthInfo): Promise<Response> {
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  // Closing the server aborts its call.
  request.signal.addEventListener('abort', () => void server.close(), { once: true });
  return await transport.handleRequest(acceptingBoth(request), { parsedBody: body, authInfo });
}

/** The MCP endpoint, for both eras. Without `sessions`, a 2025 client cannot be asked for input or hear of updates. */
export function createEndpoint(
  service: Service,
  options: GuardOptions,
  sessions?: Sessions,
): { fetch: (request: Request) => Promise<Response>; close: () => Promise<void> } {
  const open = (): Server => openServer(service, identify).server;
  const stateless = createMcpHandler(open, { bus: service.bus });

  async function serve(admitted: Admitted): Promise<Response> {
    const { request, principal, body } = admitted;
    const passed = { parsedBody: body, authInfo: toAuthInfo(principal) };
    if (request.method === 'POST' && !request.headers.get('accept')?.includes(EVENT_STREAM)) {
      if (await isLegacyRequest(request, body)) return await answerInJson(open(), admitted, passed.authInfo);
    }
    const session = sessions?.find(admitted) ?? (await sessions?.begin(admitted, open));
    if (session) return await session.handleRequest(acceptingBoth(request), passed);
    return await stateless.fetch(acceptingBoth(request), passed);
  }

  return { fetch: guard(options, serve), close: stateless.close };
}
