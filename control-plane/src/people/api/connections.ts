import type { Prisma } from '@fusegate/prisma';
import * as z from 'zod';
import { notFound, personOf, serverScopeOf } from '../../access/guard.ts';
import { pageQuery, pageSchema, readPage } from '../../api/paging.ts';
import { idSchema, NO_CONTENT, serverPath, timeSchema, type Api } from '../../api/shapes.ts';
import { asAuthor, type Author } from '../../audit/change.ts';
import type { Deps } from '../../deps.ts';
import { endConnections } from '../../oauth/connections.ts';
import { personSchema } from './shapes.ts';

const connectionPath = z.object({ connectionId: idSchema });
const connectionsSchema = pageSchema(
  z.object({
    id: z.uuid(),
    person: personSchema.pick({ id: true, name: true, email: true }),
    server: z
      .object({ id: z.uuid(), name: z.string(), tenantId: z.uuid() })
      .nullable()
      .describe('Null for the admin API'),
    clientId: z.string(),
    clientName: z.string().describe('What the client calls itself'),
    lastUsedAt: timeSchema.nullable(),
    expiresAt: timeSchema,
    createdAt: timeSchema,
  }),
);

async function list(
  { db, now }: Deps,
  query: z.infer<typeof pageQuery>,
  whose: { personId: string } | { serverId: string },
): Promise<z.output<typeof connectionsSchema>> {
  const { items, nextCursor } = await readPage(query, { ...whose, expiresAt: { gt: new Date(now()) } }, (page) =>
    db.unscoped.connection.findMany({ ...page, include: { person: true } }),
  );
  const servers = await db.unscoped.server.findMany({
    where: { id: { in: items.flatMap(({ serverId }) => serverId ?? []) } },
  });
  return {
    items: items.map((item) => ({ ...item, server: servers.find(({ id }) => id === item.serverId) ?? null })),
    nextCursor,
  };
}

async function revoke(
  { db, notices }: Deps,
  actor: Author,
  where: Prisma.ConnectionWhereInput & { id: string },
): Promise<void> {
  const count = await db.unscoped.$transaction((tx) => endConnections(tx, { actor, where, reason: 'revoked' }));
  if (count === 0) throw notFound('connection');
  await notices.announce(where.id);
}

export function addConnectionRoutes(api: Api, deps: Deps): void {
  const listing = { querystring: pageQuery, response: { 200: connectionsSchema } };

  api.get('/me/connections', {
    config: { needs: 'person' },
    schema: { summary: 'List the agents that you have connected', ...listing },
    handler: (request) => list(deps, request.query, { personId: personOf(request).person.id }),
  });

  api.delete('/me/connections/:connectionId', {
    config: { needs: 'person' },
    schema: { summary: 'Disconnect one of your agents', params: connectionPath, response: NO_CONTENT },
    async handler(request, reply) {
      const { person } = personOf(request);
      await revoke(deps, asAuthor(person), { id: request.params.connectionId, personId: person.id });
      return reply.code(204).send();
    },
  });

  api.get('/servers/:serverId/connections', {
    config: { needs: 'viewer' },
    schema: { summary: 'List the agents that people have connected to a server', params: serverPath, ...listing },
    handler: (request) => list(deps, request.query, { serverId: serverScopeOf(request).serverId }),
  });

  api.delete('/servers/:serverId/connections/:connectionId', {
    config: { needs: 'admin' },
    schema: {
      summary: "Disconnect someone's agent",
      params: serverPath.extend(connectionPath.shape),
      response: NO_CONTENT,
    },
    async handler(request, reply) {
      const { actor, serverId } = serverScopeOf(request);
      await revoke(deps, actor, { id: request.params.connectionId, serverId });
      return reply.code(204).send();
    },
  });
}
