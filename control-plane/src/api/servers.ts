import { randomUUIDv7 } from 'node:crypto';
import { membersSchema, rateLimitSchema, toolPatternSchema } from '@fusegate/platform';
import { hostPatternSchema } from '@fusegate/platform/egress';
import type { Server, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { serverScopeOf, tenantScopeOf, type ServerScope, type TenantScope } from '../access/guard.ts';
import { recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { lockServer } from '../releases/release.ts';
import { remoteBodySchema } from '../remote/address.ts';
import { createRemoteServer } from '../remote/manage.ts';
import { makeVirtual } from '../virtual/members.ts';
import { pageQuery, pageSchema, readPage } from './paging.ts';
import {
  nameSchema,
  NO_CONTENT,
  serverPath,
  stored,
  storedRateLimit,
  tenantPath,
  timeSchema,
  toJsonColumn,
  type Api,
} from './shapes.ts';

const approvalSchema = z
  .enum(['off', 'risky', 'all'])
  .describe('Which deployments wait for a second person: none, those with a breaking or risky change, or all');

const serverSchema = z.object({
  id: z.uuid(),
  tenantId: z.uuid(),
  name: z.string(),
  kind: z.enum(['hosted', 'remote', 'virtual']),
  url: z.string(),
  enabled: z.boolean(),
  rateLimit: storedRateLimit,
  egressHosts: stored(z.array(z.string())),
  timeoutMs: z.int(),
  approval: approvalSchema,
  toolSearch: z.boolean(),
  pinnedTools: z.array(z.string()),
  activeDeploymentId: z.uuid().nullable(),
  createdAt: timeSchema,
});

const changesSchema = z
  .strictObject({
    name: nameSchema,
    enabled: z.boolean(),
    rateLimit: rateLimitSchema.nullable(),
    egressHosts: z
      .array(hostPatternSchema)
      .max(200)
      .nullable()
      .describe('Null allows every public host; an empty list, none'),
    timeoutMs: z.int().min(100).max(600_000),
    approval: approvalSchema,
    toolSearch: z.boolean().describe('Lists a search tool and ways to call what it finds, in place of every tool'),
    pinnedTools: z.array(toolPatternSchema).max(50).describe('The tools that stay in the list while search is on'),
  })
  .partial();

const searchQuery = pageQuery.extend({
  search: z.literal('').or(nameSchema).optional().describe('Part of the name, in any case'),
});

export function serverUrl({ publicUrl }: Deps, serverId: string): string {
  return `${publicUrl}/mcp/${serverId}`;
}

function withUrl(deps: Deps, server: Server): Server & { url: string } {
  return { ...server, url: serverUrl(deps, server.id) };
}

/** `setUp` gives the new server another kind, in the same transaction. */
export async function createServer(
  deps: Deps,
  scope: TenantScope,
  name: string,
  setUp?: (tx: Tx, scope: ServerScope) => Promise<void>,
): Promise<Server & { url: string }> {
  const { tenantId } = scope;
  const server = await deps.db.asTenant(tenantId, async (tx) => {
    // The lock makes counting and creating one step.
    const [tenant] = await tx.$queryRaw<{ max: number | null }[]>`
      SELECT max_servers AS max FROM tenants WHERE id = ${tenantId}::uuid FOR NO KEY UPDATE`;
    const max = tenant?.max ?? null;
    if (max !== null && (await tx.server.count()) >= max) {
      throw new Fault('conflict', `This tenant may have ${max} servers. Ask the operator to raise maxServers.`);
    }
    const id = randomUUIDv7();
    await recordChange(tx, { ...scope, serverId: id }, { type: 'server.created', name });
    await tx.server.create({ data: { id, tenantId, name } });
    await setUp?.(tx, { ...scope, serverId: id });
    return tx.server.findUniqueOrThrow({ where: { id } });
  });
  return withUrl(deps, server);
}

export function addServerRoutes(api: Api, deps: Deps): void {
  const { db, notices } = deps;

  api.post('/tenants/:tenantId/servers', {
    config: { needs: 'developer' },
    schema: {
      summary: 'Create a server',
      params: tenantPath,
      body: z
        .strictObject({
          name: nameSchema,
          members: membersSchema.optional().describe('Makes it virtual'),
          remote: remoteBodySchema.optional().describe('Makes it front an outside MCP server'),
        })
        .refine(({ members, remote }) => !members || !remote, 'must have "members" or "remote", not both'),
      response: { 201: serverSchema },
    },
    async handler(request, reply) {
      const { name, members, remote } = request.body;
      if (remote) {
        const scope = tenantScopeOf(request);
        const server = await createRemoteServer(deps, { scope, remote }, (setUp) =>
          createServer(deps, scope, name, setUp),
        );
        return reply.code(201).send(withUrl(deps, server));
      }
      const setUp = members && ((tx: Tx, scope: ServerScope) => makeVirtual(tx, scope, members));
      return reply.code(201).send(await createServer(deps, tenantScopeOf(request), name, setUp));
    },
  });

  api.get('/tenants/:tenantId/servers', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'List servers',
      params: tenantPath,
      querystring: searchQuery,
      response: { 200: pageSchema(serverSchema.extend({ hasHold: z.boolean() })) },
    },
    handler(request) {
      const { tenantId } = tenantScopeOf(request);
      // Prisma hands the text to LIKE as it is.
      const name = { contains: request.query.search?.replaceAll(/[%_\\]/g, '\\$&'), mode: 'insensitive' } as const;
      return readPage(request.query, { tenantId, name }, async (page) => {
        const include = { hold: { select: { id: true } } };
        const servers = await db.asTenant(tenantId, (tx) => tx.server.findMany({ ...page, include }));
        return servers.map((server) => ({ ...withUrl(deps, server), hasHold: server.hold !== null }));
      });
    },
  });

  api.get('/servers/:serverId', {
    config: { needs: 'viewer' },
    schema: { summary: 'Read a server', params: serverPath, response: { 200: serverSchema } },
    async handler(request) {
      const { tenantId, serverId } = serverScopeOf(request);
      return withUrl(
        deps,
        await db.asTenant(tenantId, (tx) => tx.server.findUniqueOrThrow({ where: { id: serverId } })),
      );
    },
  });

  api.patch('/servers/:serverId', {
    config: { needs: 'admin' },
    schema: { summary: 'Change a server', params: serverPath, body: changesSchema, response: { 200: serverSchema } },
    async handler(request) {
      const scope = serverScopeOf(request);
      const changes = request.body;
      const server = await db.asTenant(scope.tenantId, async (tx) => {
        const { approval: previous } = await lockServer(tx, scope.serverId);
        await recordChange(tx, scope, { type: 'server.updated', changes });
        if (changes.approval && changes.approval !== previous) {
          await recordChange(tx, scope, { type: 'approval.changed', approval: changes.approval, previous });
        }
        const json = { rateLimit: toJsonColumn(changes.rateLimit), egressHosts: toJsonColumn(changes.egressHosts) };
        return tx.server.update({ where: { id: scope.serverId }, data: { ...changes, ...json } });
      });
      await notices.announce(server.id);
      return withUrl(deps, server);
    },
  });

  api.delete('/servers/:serverId/state', {
    config: { needs: 'admin' },
    schema: {
      summary: "Clear what a server's connector has saved",
      params: serverPath,
      response: NO_CONTENT,
    },
    async handler(request, reply) {
      const scope = serverScopeOf(request);
      await db.asTenant(scope.tenantId, async (tx) => {
        const { count } = await tx.state.deleteMany({ where: { serverId: scope.serverId } });
        await recordChange(tx, scope, { type: 'state.cleared', keys: count });
      });
      return reply.code(204).send();
    },
  });
}
