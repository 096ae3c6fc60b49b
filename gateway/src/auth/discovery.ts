// How a client that has only a server's URL finds where to sign in (RFC 9728). The answers are the same for a
// server that does not exist, so they tell a stranger nothing.
import type { FastifyInstance } from 'fastify';

const PATH = '/.well-known/oauth-protected-resource/mcp';
const SERVER_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** The `WWW-Authenticate` value of a 401. A URL that holds a token has no server id, and offers no sign-in. */
export function challengeFor(publicUrl: string, serverId: string | undefined): string {
  if (!serverId || !SERVER_ID.test(serverId)) return 'Bearer realm="fusegate"';
  return `Bearer resource_metadata="${new URL(`${publicUrl}${PATH}/${serverId}`).href}", scope="mcp"`;
}

export function addDiscoveryRoutes(app: FastifyInstance, publicUrl: string): void {
  app.route<{ Params: { serverId: string } }>({
    method: ['GET', 'OPTIONS'],
    url: `${PATH}/:serverId`,
    handler({ method, params: { serverId } }, reply) {
      if (!SERVER_ID.test(serverId)) return reply.callNotFound();
      reply.headers({ 'access-control-allow-origin': '*', 'access-control-allow-headers': 'mcp-protocol-version' });
      if (method === 'OPTIONS') return reply.code(204).send();
      return reply.header('cache-control', 'public, max-age=3600').send({
        resource: `${publicUrl}/mcp/${serverId}`,
        authorization_servers: [publicUrl],
        scopes_supported: ['mcp'],
        bearer_methods_supported: ['header'],
      });
    },
  });
}
