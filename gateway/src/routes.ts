import { readBearer, toFault } from '@fusegate/platform';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { authenticate, type Credential } from './authenticate.ts';
import { serveRequest, type CallPathDeps } from './call-path.ts';
import { replyWithFault, type Reply } from './protocol/errors.ts';

const MAX_BODY_BYTES = 4 * 1024 * 1024;
/** A stranger can make us read this much. A larger or chunked body waits for its credential to pass. */
const MAX_UNVERIFIED_BYTES = 64 * 1024;

interface Route {
  Params: { serverId: string } | { token: string };
  Body: string | undefined;
}

function readCredential({ params, headers }: FastifyRequest<Route>): Credential {
  return 'token' in params
    ? { place: 'url', token: params.token }
    : { place: 'header', token: readBearer(headers.authorization), serverId: params.serverId };
}

function send(reply: FastifyReply, { status, headers, body }: Reply): void {
  if (headers) reply.headers(headers);
  if (body) reply.header('content-type', 'application/json; charset=utf-8');
  reply.code(status).send(body);
}

export function addRoutes(app: FastifyInstance, deps: CallPathDeps, publicUrl: string): void {
  const ownOrigin = new URL(publicUrl).origin;
  const fail = (reply: FastifyReply, error: unknown): void =>
    send(reply, replyWithFault(null, toFault(error, deps.log)));

  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body, done) =>
    done(null, body.toString()),
  );
  app.setErrorHandler((error, _request, reply) => fail(reply, error));

  app.addHook<Route>('onRequest', (request, reply, done) => {
    const { origin, 'content-length': length } = request.headers;
    // A page on another site must not reach a gateway on its visitor's network, as by DNS rebinding.
    if (origin !== undefined && origin !== ownOrigin) {
      return fail(reply, new Fault('forbidden', 'Requests from this origin are not allowed.'));
    }
    if (request.method !== 'POST') return send(reply, { status: 405, headers: { allow: 'POST' } });
    if (Number(length) <= MAX_UNVERIFIED_BYTES) return done();
    authenticate(deps, readCredential(request)).then(() => done(), done);
  });

  for (const url of ['/mcp/:serverId', '/t/:token/mcp']) {
    app.all<Route>(url, { bodyLimit: MAX_BODY_BYTES }, (request, reply) => {
      const { headers, body = '' } = request;
      serveRequest(deps, { credential: readCredential(request), headers, body }).then(
        (answer) => send(reply, answer),
        (error: unknown) => fail(reply, error),
      );
    });
  }
}
