import * as z from 'zod';
import { notFound, serverScopeOf } from '../access/guard.ts';
import { activate } from '../deploy/deploy.ts';
import type { Deps } from '../deps.ts';
import { pageQuery, pageSchema, readPage } from './paging.ts';
import { serverPath, timeSchema, type Api } from './shapes.ts';

const deploymentSchema = z.object({ id: z.uuid(), hash: z.string(), active: z.boolean(), createdAt: timeSchema });
const select = { id: true, hash: true, createdAt: true };

export function addDeploymentRoutes(api: Api, { db, notices }: Deps): void {
  api.get('/servers/:serverId/deployments', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'List deployments',
      params: serverPath,
      querystring: pageQuery,
      response: { 200: pageSchema(deploymentSchema) },
    },
    handler(request) {
      const { tenantId, serverId } = serverScopeOf(request);
      return readPage(request.query, { serverId }, (page) =>
        db.asTenant(tenantId, async (tx) => {
          const { activeDeploymentId } = await tx.server.findUniqueOrThrow({ where: { id: serverId } });
          const rows = await tx.deployment.findMany({ ...page, select });
          return rows.map((row) => ({ ...row, active: row.id === activeDeploymentId }));
        }),
      );
    },
  });

  api.post('/servers/:serverId/rollback', {
    config: { needs: 'developer' },
    schema: {
      summary: 'Make an earlier deployment the active one',
      params: serverPath,
      body: z.strictObject({ deploymentId: z.uuid() }),
      response: { 200: deploymentSchema },
    },
    async handler(request) {
      const scope = serverScopeOf(request);
      const deployment = await db.asTenant(scope.tenantId, async (tx) => {
        const row = await tx.deployment.findFirst({
          where: { id: request.body.deploymentId, serverId: scope.serverId },
          select,
        });
        if (!row) throw notFound('deployment');
        await activate(tx, scope, { ...row, type: 'deployment.rolled_back' });
        return row;
      });
      await notices.announce(scope.serverId);
      return { ...deployment, active: true };
    },
  });
}
