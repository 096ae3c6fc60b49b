// What stands between the network and the MCP SDK, which checks neither who calls nor from where. A request passes
// only with an allowed Host and Origin, a principal, and a body that is one JSON value within the cap.
import {
  DEFAULT_MAX_REQUEST_BODY_SIZE,
  hostHeaderValidationResponse,
  INVALID_REQUEST,
  isJsonContentType,
  PARSE_ERROR,
  readRequestBody,
} from '@modelcontextprotocol/server';
import type { Principal } from '../contracts/connector.ts';
import type { HttpOptions } from '../server/options.ts';
import { headersOf } from './connection.ts';
import { ANYONE, isPrincipal } from './principals.ts';

export type ReadText = (request: Request, maxBytes: number) => ReturnType<typeof readRequestBody>;

export interface GuardOptions extends HttpOptions {
  /** A runtime's quicker way to read a body within the cap. */
  readText?: ReadText;
}

/** A request that passed. Only a POST has a body. */
export interface Admitted {
  request: Request;
  principal: Principal;
  body: unknown;
}

/** MCP reserves the codes below -32000, so a refusal of ours uses its HTTP status as its JSON-RPC code. */
export function refuse(status: number, message: string, code = status, headers?: Record<string, string>): Response {
  return Response.json({ jsonrpc: '2.0', id: null, error: { code, message } }, { status, headers });
}

async function readBody(
  request: Request,
  maxBodyBytes: number,
  readText: ReadText,
): Promise<{ body: unknown } | Response> {
  if (request.method !== 'POST') return { body: undefined };
  if (!isJsonContentType(request.headers.get('content-type')))
    return refuse(415, 'Send "Content-Type: application/json".');
  try {
    const read = await readText(request, maxBodyBytes);
    if (read.tooLarge)
      return refuse(413, `A request may be ${maxBodyBytes} bytes at most.`, 413, { connection: 'close' });
    const body: unknown = JSON.parse(read.text);
    return Array.isArray(body) ? refuse(400, 'Send one message in each request.', INVALID_REQUEST) : { body };
  } catch {
    return refuse(400, 'The body is not JSON.', PARSE_ERROR);
  }
}

function preflight(request: Request): Response {
  const headers = {
    'access-control-allow-methods': 'GET, POST, DELETE',
    'access-control-allow-headers': request.headers.get('access-control-request-headers') ?? '',
  };
  return new Response(null, { status: 204, headers });
}

export function guard(
  options: GuardOptions,
  serve: (admitted: Admitted) => Promise<Response>,
): (request: Request) => Promise<Response> {
  const {
    authenticate,
    allowedHosts,
    readText = readRequestBody,
    maxBodyBytes = DEFAULT_MAX_REQUEST_BODY_SIZE,
  } = options;
  if (!(maxBodyBytes > 0)) throw new RangeError('"maxBodyBytes" takes a positive number.');
  const allowedOrigins = (options.allowedOrigins ?? []).map((origin) => {
    if (!/^https?:\/\/[^/*]+\/?$/i.test(origin)) {
      throw new TypeError(`"${origin}" is not an origin. Write it in full, like "https://app.example.com".`);
    }
    return new URL(origin).origin;
  });

  async function admit(request: Request): Promise<Response> {
    try {
      const principal = authenticate ? await authenticate({ headers: headersOf(request) }) : ANYONE;
      if (!isPrincipal(principal))
        return refuse(401, 'This server needs a valid credential.', 401, { 'www-authenticate': 'Bearer' });
      const read = await readBody(request, maxBodyBytes, readText);
      return read instanceof Response ? read : await serve({ request, principal, body: read.body });
    } catch (error) {
      console.error(error);
      return refuse(500, 'The server failed. Its log says why.');
    }
  }

  return async (request) => {
    const wrongHost = allowedHosts && hostHeaderValidationResponse(request, allowedHosts);
    if (wrongHost) return wrongHost;
    const origin = request.headers.get('origin');
    // A page on a rebound name also matches its own Host, so that counts only once the Host has been checked.
    if (origin === null || (allowedHosts && origin === `http://${request.headers.get('host')}`))
      return await admit(request);
    if (!allowedOrigins.includes(origin)) return refuse(403, 'This Origin may not call this server.');

    const response = request.method === 'OPTIONS' ? preflight(request) : await admit(request);
    response.headers.set('access-control-allow-origin', origin);
    response.headers.set('access-control-expose-headers', 'mcp-session-id, www-authenticate');
    response.headers.append('vary', 'origin');
    return response;
  };
}
