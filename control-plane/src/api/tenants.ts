import { randomUUIDv7 } from 'node:crypto';
import { rateLimitSchema } from '@fusegate/platform';
import { openingsSchema } from '@fusegate/platform/egress';
import type { Tenant } from '@fusegate/prisma';
import * as z from 'zod';
import type { Actor } from '../access/actor.ts';
import { actorOf, tenantScopeOf, visibleTenantIds } from '../access/guard.ts';
import { GENESIS_HASH } from '../audit/chain.ts';
import { recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { pageQuery, pageSchema, readPage } from './paging.ts';
import { nameSchema, stored, storedRateLimit, tenantPath, timeSchema, toJsonColumn, type Api } from './shapes.ts';

const tenantSchema = z.object({
  id: z.uuid(),
  name: z.string(),
  suspended: z.boolean(),
  rateLimit: storedRateLimit,
  maxServers: z.int().nullable(),
  egressOpenings: stored(openingsSchema),
  createdAt: timeSchema,
});

const changesSchema = z
  .strictObject({
    name: nameSchema,
    suspended: z.boolean(),
    rateLimit: rateLimitSchema.nullable(),
    maxServers: z.int32().min(0).nullable(),
    egressOpenings: openingsSchema.describe('The private ranges that this tenant may reach'),
  })
  .partial();

export function createTenant({ db }: Deps, actor: Actor, name: string): Promise<Tenant> {
  const tenantId = randomUUIDv7();
  return db.asTenant(tenantId, async (tx) => {
    const tenant = await tx.tenant.create({ data: { id: tenantId, name } });
    await tx.auditHead.create({ data: { tenantId, hash: GENESIS_HASH } });
    await recordChange(tx, { actor, tenantId }, { type: 'tenant.created', name });
    return tenant;
  });
}

export function addTenantRoutes(api: Api, deps: Deps): void {
  const { db, notices } = deps;

  api.post('/tenants', {
    config: { needs: 'operator' },
    schema: { summary: 'Create a tenant', body: z.strictObject({ name: nameSchema }), response: { 201: tenantSchema } },
    handler: async (request, reply) =>
      reply.code(201).send(await createTenant(deps, actorOf(request), request.body.name)),
  });

  api.get('/tenants', {
    config: { needs: 'any-token' },
    schema: {
      summary: "List every tenant for the operator, or else the caller's own",
      querystring: pageQuery,
      response: { 200: pageSchema(tenantSchema) },
    },
    async handler(request) {
      const where = { AND: { id: { in: await visibleTenantIds(deps, request) } } };
      return readPage(request.query, where, (page) => db.unscoped.tenant.findMany(page));
    },
  });

  api.get('/tenants/:tenantId', {
    config: { needs: 'viewer' },
    schema: { summary: 'Read a tenant', params: tenantPath, response: { 200: tenantSchema } },
    handler(request) {
      const { tenantId } = tenantScopeOf(request);
      return db.asTenant(tenantId, (tx) => tx.tenant.findUniqueOrThrow({ where: { id: tenantId } }));
    },
  });

  api.patch('/tenants/:tenantId', {
    config: { needs: 'operator' },
    schema: { summary: 'Change a tenant', params: tenantPath, body: changesSchema, response: { 200: tenantSchema } },
    async handler(request) {
      const scope = tenantScopeOf(request);
      const changes = request.body;
      const tenant = await db.asTenant(scope.tenantId, async (tx) => {
        await recordChange(tx, scope, { type: 'tenant.updated', changes });
        const data = { ...changes, rateLimit: toJsonColumn(changes.rateLimit) };
        return tx.tenant.update({ where: { id: scope.tenantId }, data });
      });
      await notices.announce(tenant.id);
      return tenant;
    },
  });
}
