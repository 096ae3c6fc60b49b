import { manifestSchema } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { serverScopeOf } from '../access/guard.ts';
import type { Deps } from '../deps.ts';
import { listCredentials } from '../releases/credentials.ts';
import { loadOffered } from '../virtual/tools.ts';
import { serverPath, type Api } from './shapes.ts';

const { name, version, instructions, tools, prompts, resources, resourceTemplates, credentials } = manifestSchema.shape;

const offerSchema = z.object({
  deploymentId: z.uuid().nullable().describe('Null while nothing is deployed, and for a virtual server'),
  connector: z.object({ name, version, instructions }).nullable(),
  tools,
  prompts: prompts.unwrap(),
  resources: resources.unwrap(),
  resourceTemplates: resourceTemplates.unwrap(),
  credentials: z.array(
    credentials.valueType.extend({
      name: z.string(),
      isSet: z.boolean(),
      missing: z.boolean().describe('Required, and not set'),
    }),
  ),
});

export function addOfferRoutes(api: Api, { db }: Deps): void {
  api.get('/servers/:serverId/offer', {
    config: { needs: 'viewer' },
    schema: {
      summary: "The active deployment's tools, prompts, resources and credentials",
      params: serverPath,
      response: { 200: offerSchema },
    },
    handler(request) {
      const { tenantId, serverId } = serverScopeOf(request);
      return db.asTenant(tenantId, async (tx) => {
        const { activeDeploymentId: deploymentId } = await tx.server.findUniqueOrThrow({ where: { id: serverId } });
        const empty = { deploymentId, tools: [], prompts: [], resources: [], resourceTemplates: [] };
        const manifest = await loadOffered(tx, serverId);
        if (!manifest) return { ...empty, connector: null, credentials: [] };
        return {
          ...empty,
          ...manifest,
          connector: manifest,
          credentials: await listCredentials(tx, serverId, manifest),
        };
      });
    },
  });
}
