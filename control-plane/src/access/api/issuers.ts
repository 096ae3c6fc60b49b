import { randomUUIDv7 } from 'node:crypto';
import { endpointOf, loadTenantPolicy } from '@fusegate/platform/egress';
import type { Issuer } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { pageQuery, pageSchema, readPage } from '../../api/paging.ts';
import {
  httpUrlSchema,
  idSchema,
  labelSchema,
  NO_CONTENT,
  tenantPath,
  timeSchema,
  type Api,
} from '../../api/shapes.ts';
import { recordChange } from '../../audit/change.ts';
import type { Deps } from '../../deps.ts';
import { notFound, tenantScopeOf, type TenantScope } from '../guard.ts';

const MAX_ISSUERS = 20;

const newIssuerSchema = z.strictObject({
  issuer: labelSchema
    .trim()
    .regex(/^[^#]+$/, 'must not hold "#"')
    .describe('The exact `iss` claim'),
  jwksUrl: httpUrlSchema,
  audience: labelSchema.trim().min(1).optional().describe("For an issuer that cannot put a server's URL in `aud`"),
});
const issuerSchema = z.object({
  id: z.uuid(),
  issuer: z.string(),
  jwksUrl: z.string(),
  audience: z.string().nullable(),
  createdAt: timeSchema,
});

async function addIssuer(deps: Deps, scope: TenantScope, settings: z.infer<typeof newIssuerSchema>): Promise<Issuer> {
  const { db, egress, publicUrl } = deps;
  const { tenantId } = scope;
  if (settings.issuer === publicUrl)
    throw new Fault('bad_request', "issuer: Fusegate's own JWTs are no credential here");
  await egress.check(await loadTenantPolicy(db, tenantId), endpointOf(new URL(settings.jwksUrl)));
  return db.asTenant(tenantId, async (tx) => {
    if ((await tx.issuer.count()) >= MAX_ISSUERS)
      throw new Fault('conflict', `A tenant has at most ${MAX_ISSUERS} issuers.`);
    const data = { ...settings, id: randomUUIDv7(), tenantId };
    const [issuer] = await tx.issuer.createManyAndReturn({ data, skipDuplicates: true });
    if (!issuer) throw new Fault('conflict', 'This tenant has that issuer already. Delete it first.');
    await recordChange(tx, scope, { type: 'issuer.created', issuerId: issuer.id, ...settings });
    return issuer;
  });
}

export function addIssuerRoutes(api: Api, deps: Deps): void {
  const { db, notices } = deps;

  api.post('/tenants/:tenantId/issuers', {
    config: { needs: 'admin' },
    schema: {
      summary: 'Name an issuer of JWTs, for access lists to refer to',
      params: tenantPath,
      body: newIssuerSchema,
      response: { 201: issuerSchema },
    },
    handler: async (request, reply) =>
      reply.code(201).send(await addIssuer(deps, tenantScopeOf(request), request.body)),
  });

  api.get('/tenants/:tenantId/issuers', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'List issuers',
      params: tenantPath,
      querystring: pageQuery,
      response: { 200: pageSchema(issuerSchema) },
    },
    handler(request) {
      const { tenantId } = tenantScopeOf(request);
      return readPage(request.query, { tenantId }, (page) => db.asTenant(tenantId, (tx) => tx.issuer.findMany(page)));
    },
  });

  api.delete('/tenants/:tenantId/issuers/:issuerId', {
    config: { needs: 'admin' },
    schema: {
      summary: 'Delete an issuer and its access entries',
      params: tenantPath.extend({ issuerId: idSchema }),
      response: NO_CONTENT,
    },
    async handler(request, reply) {
      const scope = tenantScopeOf(request);
      const { issuerId } = request.params;
      await db.asTenant(scope.tenantId, async (tx) => {
        const { count } = await tx.issuer.deleteMany({ where: { id: issuerId } });
        if (count === 0) throw notFound('issuer');
        await recordChange(tx, scope, { type: 'issuer.deleted', issuerId });
      });
      await notices.announce(scope.tenantId);
      return reply.code(204).send();
    },
  });
}
