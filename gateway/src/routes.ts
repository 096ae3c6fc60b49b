import type { IncomingMessage } from 'node:http';
import { readBearer, toFault } from '@fusegate/platform';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Agent } from './auth/agent.ts';
import { challengeFor } from './auth/discovery.ts';
import { authenticate, peekAgent, type Credential } from './authenticate.ts';
import { replyWithFault, type Reply } from './protocol/errors.ts';
import { serveRequest, type ServeDeps } from './serve.ts';
import { Exchange } from './streams/exchange.ts';
import { openRequests } from './streams/held.ts';

export const MAX_BODY_BYTES = 4 * 1024 * 1024;
/** A stranger can make us read this much. A larger or chunked body waits for its credential to pass. */
const MAX_UNVERIFIED_BYTES = 64 * 1024;
const QUICK_BODY_MS = 1000;
const EXPOSED_HEADERS = 'mcp-session-id, www-authenticate, retry-after, fusegate-call-id';

interface Route {
  Params: { serverId: string } | { token: string };
  Body: string | undefined;
}

function readCredential({ params, headers, ip: address }: FastifyRequest<Route>): Credential {
  return 'token' in params
    ? { place: 'url', token: params.token, address }
    : { place: 'header', token: readBearer(headers.authorization), serverId: params.serverId, address };
}

/** Takes the response over from Fastify, since it may become a stream. */
function openExchange(reply: FastifyReply): Exchange {
  return new Exchange(reply.hijack().raw, reply.request.headers.accept);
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

export function addRoutes(
  app: FastifyInstance,
  deps: ServeDeps & { publicUrl: string },
  allowedOrigins: string[],
): void {
  function refusal({ params }: FastifyRequest<Route>, error: unknown): Reply {
    const fault = toFault(error, deps.log);
    deps.telemetry.countRefusal(fault.code);
    const reply = replyWithFault(null, fault);
    if (reply.status !== 401) return reply;
    const challenge = challengeFor(deps.publicUrl, 'serverId' in params ? params.serverId : undefined);
    return { ...reply, headers: { 'www-authenticate': challenge } };
  }

  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body, done) => {
    const text = body.toString();
    done(null, text.startsWith('\uFEFF') ? text.slice(1) : text);
  });
  app.setErrorHandler<unknown, Route>((error, request, reply) => {
    const answer = refusal(request, error);
    // A stranger's body is not read on. One that is too large has passed authentication, and is read and dropped,
    // since its sender would otherwise meet a broken connection and not the answer.
    if (!reply.request.raw.complete && answer.status !== 413) reply.raw.setHeader('connection', 'close');
    openExchange(reply).finish(answer);
  });

  app.addHook<Route>('onRequest', (request, reply, done) => {
    const { origin, 'content-length': length, 'access-control-request-headers': asked } = request.headers;
    if (origin !== undefined) {
      // A page on another site must not reach a gateway on its visitor's network, as by DNS rebinding.
      if (!allowedOrigins.includes(origin))
        return done(new Fault('forbidden', 'Requests from this origin are not allowed.'));
      reply.raw
        .setHeader('access-control-allow-origin', origin)
        .setHeader('access-control-expose-headers', EXPOSED_HEADERS);
      if (request.method === 'OPTIONS') {
        const headers = {
          'access-control-allow-methods': 'POST, GET, DELETE',
          'access-control-allow-headers': asked ?? '',
        };
        return openExchange(reply).finish({ status: 204, headers });
      }
    }
    if (Number(length) <= MAX_UNVERIFIED_BYTES) return done();
    const credential = readCredential(request);
    const proceed = (agent: Agent): void => (countIfSlow(request.raw, agent), done());
    const known = peekAgent(deps, credential);
    if (known) proceed(known);
    else authenticate(deps, credential).then(proceed, done);
  });

  for (const url of ['/mcp/:serverId', '/t/:token/mcp']) {
    app.all<Route>(url, { bodyLimit: MAX_BODY_BYTES }, (request, reply) => {
      const { method: httpMethod, headers, body = '' } = request;
      const exchange = openExchange(reply);
      serveRequest(deps, { httpMethod, credential: readCredential(request), headers, body, exchange }).then(
        (answer) => answer && exchange.finish(answer),
        (error: unknown) => exchange.finish(refusal(request, error)),
      );
    });
  }
}
