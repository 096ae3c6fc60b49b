import { policySchema, tenantLimitsSchema } from '@fusegate/platform';
import type * as z from 'zod';
import { serverScopeOf, tenantScopeOf, type TenantScope } from '../access/guard.ts';
import { recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { serverPath, tenantPath, type Api } from './shapes.ts';
import { warnOfIdlePatterns, warningsSchema } from './warnings.ts';

type Subject = TenantScope & { serverId?: string };

export async function readPolicy<Schema extends z.ZodType>(
  { db }: Deps,
  { tenantId, serverId }: Omit<Subject, 'actor'>,
  schema: Schema,
): Promise<z.output<Schema>> {
  const row = await db.asTenant(tenantId, (tx) => tx.policy.findUnique({ where: { subjectId: serverId ?? tenantId } }));
  return schema.parse(JSON.parse(row?.json ?? '{}'));
}

async function writePolicy({ db, notices }: Deps, scope: Subject, type: string, policy: object): Promise<void> {
  const { tenantId, serverId: subjectId = tenantId } = scope;
  const json = JSON.stringify(policy);
  await db.asTenant(tenantId, async (tx) => {
    await tx.policy.upsert({ where: { subjectId }, create: { subjectId, tenantId, json }, update: { json } });
    await recordChange(tx, scope, { type, changes: policy });
  });
  await notices.announce(subjectId);
}

export function addPolicyRoutes(api: Api, deps: Deps): void {
  api.get('/servers/:serverId/policy', {
    config: { needs: 'viewer' },
    schema: {
      summary: "Read a server's limits, DLP rules, rules for call approval and guards",
      params: serverPath,
      response: { 200: policySchema },
    },
    handler: (request) => readPolicy(deps, serverScopeOf(request), policySchema),
  });

  api.put('/servers/:serverId/policy', {
    config: { needs: 'admin' },
    schema: {
      summary: "Replace a server's limits, DLP rules, rules for call approval and guards",
      params: serverPath,
      body: policySchema,
      response: { 200: policySchema.extend({ warnings: warningsSchema }) },
    },
    async handler(request) {
      const scope = serverScopeOf(request);
      const policy = request.body;
      await writePolicy(deps, scope, 'policy.updated', policy);
      return {
        ...policy,
        warnings: await warnOfIdlePatterns(
          deps,
          scope,
          [...policy.limits, ...policy.callApprovals].flatMap(({ tools }) => tools ?? []),
        ),
      };
    },
  });

  api.get('/tenants/:tenantId/limits', {
    config: { needs: 'viewer' },
    schema: {
      summary: "Read a tenant's quotas and its cap on concurrent calls",
      params: tenantPath,
      response: { 200: tenantLimitsSchema },
    },
    handler: (request) => readPolicy(deps, tenantScopeOf(request), tenantLimitsSchema),
  });

  api.put('/tenants/:tenantId/limits', {
    config: { needs: 'operator' },
    schema: {
      summary: "Replace a tenant's quotas and its cap on concurrent calls",
      params: tenantPath,
      body: tenantLimitsSchema,
      response: { 200: tenantLimitsSchema },
    },
    async handler(request) {
      await writePolicy(deps, tenantScopeOf(request), 'tenant.limits_updated', request.body);
      return request.body;
    },
  });
}
