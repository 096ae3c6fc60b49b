import * as z from 'zod';
import { serverScopeOf } from '../access/guard.ts';
import { isAtLeast } from '../access/roles.ts';
import type { Deps } from '../deps.ts';
import { authorSchema, whyNotApprover } from '../releases/authors.ts';
import { deploymentSchema, readDeployment } from '../releases/history.ts';
import { approve, authorsOf, reject } from '../releases/release.ts';
import { idSchema, NO_CONTENT, serverPath, timeSchema, type Api } from './shapes.ts';

const holdPath = serverPath.extend({ holdId: idSchema });
const holdSchema = z.object({
  id: z.uuid().describe('Names this diff: it is new whenever either side of it changes'),
  deployment: deploymentSchema,
  via: z.enum(['deploy', 'rollback', 'promotion']),
  requester: authorSchema,
  whyNotYou: z.string().nullable().describe('Null when the caller may approve it'),
  createdAt: timeSchema,
});

export function addHoldRoutes(api: Api, { db, notices }: Deps): void {
  api.get('/servers/:serverId/hold', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'The deployment that awaits approval, if one does',
      params: serverPath,
      response: { 200: z.object({ hold: holdSchema.nullable() }) },
    },
    handler(request) {
      const { actor, tenantId, serverId } = serverScopeOf(request);
      return db.asTenant(tenantId, async (tx) => {
        const hold = await tx.hold.findUnique({ where: { serverId } });
        if (!hold) return { hold };
        const server = await tx.server.findUniqueOrThrow({ where: { id: serverId } });
        const lacksRole = actor.kind === 'member' && !isAtLeast(actor.role, 'developer');
        const whyNotYou = lacksRole
          ? 'Approving needs the role "developer" or a higher one.'
          : (whyNotApprover(actor, await authorsOf(tx, hold), server) ?? null);
        const deployment = await readDeployment(tx, serverId, hold.deploymentId);
        return { hold: { ...hold, deployment, requester: authorSchema.parse(hold.requester), whyNotYou } };
      });
    },
  });

  api.post('/servers/:serverId/holds/:holdId/approve', {
    config: { needs: 'developer' },
    schema: {
      summary: 'Approve a held deployment, which then serves',
      description:
        'For a person other than its author, whoever asked for it, and the makers of their tokens. On a remote server, for an admin.',
      params: holdPath,
      response: { 200: deploymentSchema },
    },
    async handler(request) {
      const scope = serverScopeOf(request);
      const deployment = await db.asTenant(scope.tenantId, async (tx) =>
        readDeployment(tx, scope.serverId, await approve(tx, scope, request.params.holdId)),
      );
      await notices.announce(scope.serverId);
      return deployment;
    },
  });

  api.post('/servers/:serverId/holds/:holdId/reject', {
    config: { needs: 'developer' },
    schema: { summary: 'Reject or withdraw a held deployment', params: holdPath, response: NO_CONTENT },
    async handler(request, reply) {
      const scope = serverScopeOf(request);
      await db.asTenant(scope.tenantId, (tx) => reject(tx, scope, request.params.holdId));
      return reply.code(204).send();
    },
  });
}
