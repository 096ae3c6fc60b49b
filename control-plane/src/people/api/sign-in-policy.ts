import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { notFound, signInOf, tenantScopeOf, type TenantScope } from '../../access/guard.ts';
import { lockMembership } from '../../access/membership.ts';
import { tenantPath, type Api } from '../../api/shapes.ts';
import { recordChange } from '../../audit/change.ts';
import type { Deps } from '../../deps.ts';
import { endConnections, toServersOf } from '../../oauth/connections.ts';

const policySchema = z.object({
  providerId: z.uuid().nullable().describe('Members must sign in through this provider'),
  maxAgeSeconds: z
    .int()
    .min(60)
    .max(365 * 86_400)
    .nullable()
    .describe('Members and their agents must sign in this often'),
});

/** The gateway looks only at a connection's end, so a stricter policy is applied to the connections there are. */
function savePolicy({ db }: Deps, scope: TenantScope, policy: z.infer<typeof policySchema>): Promise<void> {
  const { actor, tenantId } = scope;
  const { providerId, maxAgeSeconds } = policy;
  return db.unscoped.$transaction(async (tx) => {
    await lockMembership(tx, tenantId);
    if (providerId) {
      if (!(await tx.identityProvider.findUnique({ where: { id: providerId } }))) throw notFound('identity provider');
      const others = { OR: [{ providerId: null }, { providerId: { not: providerId } }] };
      await endConnections(tx, { actor, where: { ...others, ...(await toServersOf(tx, tenantId)) }, reason: 'policy' });
    }
    if (maxAgeSeconds) {
      await tx.$executeRaw`
        UPDATE connections SET expires_at = least(expires_at, signed_in_at + make_interval(secs => ${maxAgeSeconds}))
        WHERE server_id IN (SELECT id FROM servers WHERE tenant_id = ${tenantId}::uuid)`;
    }
    await tx.signInPolicy.upsert({ where: { tenantId }, create: { tenantId, ...policy }, update: policy });
    await recordChange(tx, scope, { type: 'sign_in_policy.updated', ...policy });
  });
}

export function addSignInPolicyRoutes(api: Api, deps: Deps): void {
  api.get('/tenants/:tenantId/sign-in-policy', {
    config: { needs: 'viewer' },
    schema: { summary: 'What a tenant asks of sign-ins', params: tenantPath, response: { 200: policySchema } },
    async handler(request) {
      const { tenantId } = tenantScopeOf(request);
      const policy = await deps.db.asTenant(tenantId, (tx) => tx.signInPolicy.findUnique({ where: { tenantId } }));
      return policy ?? { providerId: null, maxAgeSeconds: null };
    },
  });

  api.put('/tenants/:tenantId/sign-in-policy', {
    config: { needs: 'owner' },
    schema: {
      summary: 'Require single sign-on, or a recent sign-in',
      params: tenantPath,
      body: policySchema.strict(),
      response: { 200: policySchema },
    },
    async handler(request) {
      const scope = tenantScopeOf(request);
      const providerId = request.body.providerId?.toLowerCase();
      if (providerId && scope.actor.kind === 'member' && signInOf(request)?.providerId !== providerId) {
        throw new Fault(
          'conflict',
          'This would lock you out. Link that provider to your account and sign in with it first.',
        );
      }
      await savePolicy(deps, scope, request.body);
      await deps.notices.announce(scope.tenantId);
      return request.body;
    },
  });
}
