import * as z from 'zod';
import { actorOf, notFound, tenantScopeOf } from '../access/guard.ts';
import { addDeletionRoutes } from '../audit/api/deletions.ts';
import { addEventRoutes } from '../audit/api/events.ts';
import { addKeyRoutes } from '../audit/api/keys.ts';
import { addLogListRoute, addLogRoutes } from '../audit/api/logs.ts';
import { addProofRoutes } from '../audit/api/proof.ts';
import type { Door } from '../audit/api/shapes.ts';
import type { Deps } from '../deps.ts';
import { addUsageRoutes } from '../usage/routes.ts';
import { tenantPath, type Api } from './shapes.ts';

const logPath = z.object({ logId: z.uuid().describe("A tenant's id, or the nil UUID for the operator's own log") });

export function addAuditRoutes(api: Api, deps: Deps): void {
  const tenantsDoor: Door = {
    path: '/tenants/:tenantId/audit',
    params: tenantPath,
    readNeeds: 'viewer',
    changeNeeds: 'owner',
    open: async (request) => tenantScopeOf(request),
  };
  const operatorsDoor: Door = {
    path: '/audit/logs/:logId',
    params: logPath,
    readNeeds: 'operator',
    changeNeeds: 'operator',
    async open(request) {
      const head = await deps.db.unscoped.auditHead.findUnique({
        where: { tenantId: logPath.parse(request.params).logId },
      });
      if (!head) throw notFound('log');
      return { actor: actorOf(request), tenantId: head.tenantId };
    },
  };
  for (const door of [tenantsDoor, operatorsDoor]) {
    addLogRoutes(api, deps, door);
    addEventRoutes(api, deps, door);
    addProofRoutes(api, deps, door);
  }
  addLogListRoute(api, deps);
  addKeyRoutes(api, deps);
  addUsageRoutes(api, deps);
  addDeletionRoutes(api, deps);
}
