import type { Hold, Tx } from '@fusegate/prisma';
import * as z from 'zod';
import { serverScopeOf, type ServerScope } from '../access/guard.ts';
import type { Deps } from '../deps.ts';
import { compareOn, contractDiffSchema, describeChanges } from '../releases/contract-diff.ts';
import { warnOfRelease } from '../releases/credentials.ts';
import { deploymentSchema, listDeployments, readDeployment } from '../releases/history.ts';
import { addPlaygroundRoutes } from '../releases/playground.ts';
import { copyDeployment } from '../releases/promote.ts';
import { loadManifest, lockServer, requestRelease } from '../releases/release.ts';
import { addRemoteRoutes } from '../remote/routes.ts';
import { addAccessReviewRoutes } from './access-review.ts';
import { addHoldRoutes } from './holds.ts';
import { addOfferRoutes } from './offer.ts';
import { pageQuery, pageSchema, readPage } from './paging.ts';
import { idSchema, serverPath, type Api } from './shapes.ts';
import { warningsSchema } from './warnings.ts';

const deploymentPath = serverPath.extend({ deploymentId: idSchema });
const releasedSchema = deploymentSchema.extend({ warnings: warningsSchema });
const released = {
  200: releasedSchema.describe('It is serving'),
  202: releasedSchema.describe('It is held for approval, and the active deployment still serves'),
};

export function addDeploymentRoutes(api: Api, deps: Deps): void {
  const { db, notices } = deps;
  addAccessReviewRoutes(api, deps);
  addHoldRoutes(api, deps);
  addOfferRoutes(api, deps);
  addPlaygroundRoutes(api, deps);
  addRemoteRoutes(api, deps);

  async function release(
    scope: ServerScope,
    via: Hold['via'],
    choose: (tx: Tx) => Promise<string>,
  ): Promise<z.output<typeof releasedSchema>> {
    const { tenantId, serverId } = scope;
    const deployment = await db.asTenant(tenantId, async (tx) => {
      await lockServer(tx, serverId);
      const deploymentId = await choose(tx);
      await requestRelease(tx, scope, { deploymentId, via });
      const warnings = await warnOfRelease(tx, serverId, await loadManifest(tx, deploymentId));
      return { ...(await readDeployment(tx, serverId, deploymentId)), warnings };
    });
    await notices.announce(serverId);
    return deployment;
  }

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
      return readPage(request.query, {}, (page) => db.asTenant(tenantId, (tx) => listDeployments(tx, serverId, page)));
    },
  });

  api.get('/servers/:serverId/deployments/:deploymentId', {
    config: { needs: 'viewer' },
    schema: { summary: 'Read a deployment', params: deploymentPath, response: { 200: deploymentSchema } },
    handler(request) {
      const { tenantId, serverId } = serverScopeOf(request);
      return db.asTenant(tenantId, (tx) => readDeployment(tx, serverId, request.params.deploymentId));
    },
  });

  api.get('/servers/:serverId/deployments/:deploymentId/diff', {
    config: { needs: 'viewer' },
    schema: {
      summary: "What a deployment changes in the server's contract",
      params: deploymentPath,
      querystring: z.object({
        from: idSchema.optional().describe('A deployment to compare with, in place of its base'),
      }),
      response: { 200: contractDiffSchema.extend({ baseId: z.uuid().nullable() }) },
    },
    async handler(request) {
      const { tenantId, serverId } = serverScopeOf(request);
      const { from } = request.query;
      const { server, baseId, before, after } = await db.asTenant(tenantId, async (tx) => {
        const deployment = await readDeployment(tx, serverId, request.params.deploymentId);
        const id = from ? (await readDeployment(tx, serverId, from)).id : deployment.baseId;
        return {
          server: await tx.server.findUniqueOrThrow({ where: { id: serverId } }),
          baseId: id,
          before: id ? await loadManifest(tx, id) : undefined,
          after: await loadManifest(tx, deployment.id),
        };
      });
      return { baseId, ...describeChanges(compareOn(server, before, after)) };
    },
  });

  api.post('/servers/:serverId/rollback', {
    config: { needs: 'developer' },
    schema: {
      summary: 'Make an earlier deployment the active one',
      params: serverPath,
      body: z.strictObject({ deploymentId: idSchema }),
      response: released,
    },
    async handler(request, reply) {
      const scope = serverScopeOf(request);
      const deployment = await release(
        scope,
        'rollback',
        async (tx) => (await readDeployment(tx, scope.serverId, request.body.deploymentId)).id,
      );
      return reply.code(deployment.active ? 200 : 202).send(deployment);
    },
  });

  api.post('/servers/:serverId/promote', {
    config: { needs: 'developer' },
    schema: {
      summary: "Deploy the very bundle that another of the tenant's servers runs",
      params: serverPath,
      body: z.strictObject({
        fromServerId: idSchema,
        deploymentId: idSchema.optional().describe('One of that server, in place of its active one'),
      }),
      response: released,
    },
    async handler(request, reply) {
      const scope = serverScopeOf(request);
      const deployment = await release(scope, 'promotion', (tx) => copyDeployment(tx, scope, request.body));
      return reply.code(deployment.active ? 200 : 202).send(deployment);
    },
  });
}
