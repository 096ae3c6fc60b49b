// The MCP endpoints, on Node's HTTP server itself: a framework's request costs a tenth of a call.
import type { IncomingMessage, ServerResponse } from 'node:http';
import proxyAddr from '@fastify/proxy-addr';
import { readBearer, toFault } from '@fusegate/platform';
import { Fault } from '@fusegate/sdk/contracts';
import type { Agent } from './auth/agent.ts';
import { challengeFor } from './auth/discovery.ts';
import { authenticate, peekAgent, type Credential } from './authenticate.ts';
import { MAX_BODY_BYTES, readBody } from './body.ts';
import { replyWithFault, type Reply } from './protocol/errors.ts';
import { serveRequest, type Inbound, type ServeDeps } from './serve.ts';
import { Exchange } from './streams/exchange.ts';
import { openRequests } from './streams/held.ts';

/** A stranger can make us read this much. A larger or chunked body waits for its credential to pass. */
const MAX_UNVERIFIED_BYTES = 64 * 1024;
const QUICK_BODY_MS = 1000;
const EXPOSED_HEADERS = 'mcp-session-id, www-authenticate, retry-after, fusegate-call-id';
/** Ids and tokens have no character that needs an escape. */
const PATH = /^\/(?:mcp\/([\w-]{1,256})|t\/([\w.-]{1,256})\/mcp)\/?(?:\?|$)/;

/** Takes a request that is for an MCP endpoint, and tells whether it was. */
export type Endpoint = (request: IncomingMessage, response: ServerResponse) => boolean;

export interface EndpointOptions {
  publicUrl: string;
  /** Of the pages that may call an MCP endpoint, beside our own. */
  allowedOrigins: string[];
  trustedProxies: string[];
}

/** A large body that is slow to arrive counts as an open request of the largest size, or is cut off. */
function countIfSlow(request: IncomingMessage, agent: Agent): void {
  const { socket } = request;
  const timer = setTimeout(() => {
    try {
      if (request.complete || socket.destroyed) return;
      const letGo = openRequests.hold(agent, MAX_BODY_BYTES);
      // A request that has been answered is not told when its connection closes.
      socket.once('close', letGo);
      request.once('close', () => (socket.off('close', letGo), letGo()));
    } catch {
      request.destroy();
    }
  }, QUICK_BODY_MS).unref();
  request.once('close', () => clearTimeout(timer));
}

export function createEndpoint(deps: ServeDeps, options: EndpointOptions): Endpoint {
  const { publicUrl, trustedProxies } = options;
  const origins = [new URL(publicUrl).origin, ...options.allowedOrigins];
  const isTrusted = trustedProxies.length > 0 && proxyAddr.compile(trustedProxies);

  function refusal(credential: Credential, error: unknown): Reply {
    const fault = toFault(error, deps.log);
    deps.telemetry.countRefusal(fault.code);
    const reply = replyWithFault(null, fault);
    if (reply.status !== 401) return reply;
    const challenge = challengeFor(publicUrl, credential.place === 'header' ? credential.serverId : undefined);
    return { ...reply, headers: { 'www-authenticate': challenge } };
  }

  function refuseUnread(request: IncomingMessage, { credential, exchange }: Inbound, error: unknown): void {
    const answer = refusal(credential, error);
    // A stranger's body is not read on. One that is too large has passed authentication, and is read and dropped,
    // since its sender would otherwise meet a broken connection and not the answer.
    if (!request.complete && answer.status !== 413) exchange.headers.connection = 'close';
    exchange.finish(answer);
  }

  /** The requests of one turn of the event loop take each step together, which keeps that step's code in the cache. */
  const waiting: Inbound[] = [];

  function serveWaiting(): void {
    for (const inbound of waiting.splice(0)) {
      const { credential, exchange } = inbound;
      serveRequest(deps, inbound).then(
        (answer) => answer && exchange.finish(answer),
        (error: unknown) => exchange.finish(refusal(credential, error)),
      );
    }
  }

  function serve(inbound: Inbound): void {
    if (waiting.push(inbound) === 1) setImmediate(serveWaiting);
  }

  function readAndServe(request: IncomingMessage, inbound: Inbound): void {
    if (inbound.httpMethod !== 'POST') return serve(inbound);
    readBody(request, (body) => {
      if (body instanceof Fault) return refuseUnread(request, inbound, body);
      inbound.body = body;
      serve(inbound);
    });
  }

  function receive(request: IncomingMessage, inbound: Inbound): void {
    const { httpMethod, credential, headers, exchange } = inbound;
    const { origin } = headers;
    if (origin !== undefined) {
      // A page on another site must not reach a gateway on its visitor's network, as by DNS rebinding.
      if (!origins.includes(origin))
        return refuseUnread(request, inbound, new Fault('forbidden', 'Requests from this origin are not allowed.'));
      exchange.headers['access-control-allow-origin'] = origin;
      exchange.headers['access-control-expose-headers'] = EXPOSED_HEADERS;
      if (httpMethod === 'OPTIONS') {
        const allowed = {
          'access-control-allow-methods': 'POST, GET, DELETE',
          'access-control-allow-headers': headers['access-control-request-headers'] ?? '',
        };
        return exchange.finish({ status: 204, headers: allowed });
      }
    }
    if (Number(headers['content-length']) <= MAX_UNVERIFIED_BYTES) return readAndServe(request, inbound);
    const proceed = (agent: Agent): void => (countIfSlow(request, agent), readAndServe(request, inbound));
    const known = peekAgent(deps, credential);
    if (known) proceed(known);
    else authenticate(deps, credential).then(proceed, (error: unknown) => refuseUnread(request, inbound, error));
  }

  return (request, response) => {
    const match = PATH.exec(request.url ?? '');
    if (!match) return false;
    const { method: httpMethod = '', headers, socket } = request;
    const address = (isTrusted ? proxyAddr(request, isTrusted) : socket.remoteAddress) ?? '';
    const serverId = match[1];
    const credential: Credential = serverId
      ? { place: 'header', token: readBearer(headers.authorization), serverId, address }
      : { place: 'url', token: match[2] ?? '', address };
    receive(request, { httpMethod, credential, headers, body: '', exchange: new Exchange(response, headers.accept) });
    return true;
  };
}
