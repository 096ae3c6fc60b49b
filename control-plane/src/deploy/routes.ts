import { deployReplySchema, deployRequestSchema, Fault, tokenInfoSchema } from '@fusegate/sdk/contracts';
import { actorOf, serverScopeOf } from '../access/guard.ts';
import { serverPath, type Api } from '../api/shapes.ts';
import type { Deps } from '../deps.ts';
import { deploy } from './deploy.ts';
import { unpackUpload } from './unpack.ts';

/** Room for an incompressible bundle in base64, and for the tool list that some CLIs send beside it. */
const MAX_UPLOAD_BYTES = 6 * 1024 * 1024;

/** The two routes that the CLI uses. */
export function addDeployRoutes(api: Api, deps: Deps): void {
  api.get('/token/info', {
    config: { needs: 'any-token' },
    schema: { summary: "Name a deploy token's server", response: { 200: tokenInfoSchema } },
    async handler(request) {
      const actor = actorOf(request);
      if (actor.kind !== 'deploy')
        throw new Fault('forbidden', 'This is not a deploy token, so it belongs to no one server.');
      const { id, name } = await deps.db.asTenant(actor.tenantId, (tx) =>
        tx.server.findUniqueOrThrow({ where: { id: actor.serverId } }),
      );
      return { server_id: id, server_name: name };
    },
  });

  api.post('/servers/:serverId/deploy', {
    config: { needs: 'deployer' },
    bodyLimit: MAX_UPLOAD_BYTES,
    schema: {
      summary: 'Deploy a bundle',
      params: serverPath,
      body: deployRequestSchema,
      response: { 200: deployReplySchema, 202: deployReplySchema.describe('It is held for approval') },
    },
    async handler(request, reply) {
      const outcome = await deploy(deps, serverScopeOf(request), await unpackUpload(request.body));
      return reply.code(outcome.status === 'held' ? 202 : 200).send(outcome);
    },
  });
}
