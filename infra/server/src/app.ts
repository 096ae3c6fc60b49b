import type { Server } from 'node:http';
import Fastify, { type FastifyInstance, type FastifyReply } from 'fastify';

interface AppOptions {
  checkReady: () => Promise<unknown>;
  /** Aborted when the node begins to drain. */
  leaving: AbortSignal;
  trustedProxies: string[];
}

/** The routes that every role has. Requests are never logged, since a URL may hold a token. */
export function createApp(server: Server, { checkReady, leaving, trustedProxies }: AppOptions): FastifyInstance {
  const app = Fastify({
    serverFactory: () => server,
    trustProxy: trustedProxies.length > 0 && trustedProxies,
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: 256 },
    frameworkErrors: (_error, _request, reply: FastifyReply) =>
      void reply.code(400).send({ code: 'bad_request', message: 'The URL is malformed.' }),
  });
  app.setNotFoundHandler((_request, reply) =>
    reply.code(404).send({ code: 'not_found', message: 'No such route. /api/v1/openapi.json lists the admin API.' }),
  );
  app.get('/healthz', () => ({ status: 'alive' }));
  app.get('/readyz', (_request, reply) => {
    const notReady = (message: string): FastifyReply => reply.code(503).send({ code: 'unavailable', message });
    if (leaving.aborted) return notReady('This node is shutting down.');
    return checkReady().then(
      () => ({ status: 'ready' }),
      () => notReady('A store is not answering.'),
    );
  });
  return app;
}
