import * as z from 'zod';
import { serverScopeOf } from '../access/guard.ts';
import { serverPath, type Api } from '../api/shapes.ts';
import type { Deps } from '../deps.ts';
import { remoteBodySchema } from './address.ts';
import { changeRemote, checkNow, describeRemote, remoteSchema } from './manage.ts';

export function addRemoteRoutes(api: Api, deps: Deps): void {
  const shapes = { params: serverPath, response: { 200: remoteSchema } };

  api.get('/servers/:serverId/remote', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'The outside server that a remote server fronts, and its status',
      params: serverPath,
      response: { 200: z.object({ remote: remoteSchema.nullable().describe('Null for another kind of server') }) },
    },
    async handler(request) {
      const scope = serverScopeOf(request);
      const count = await deps.db.asTenant(scope.tenantId, (tx) =>
        tx.remote.count({ where: { serverId: scope.serverId } }),
      );
      return { remote: count > 0 ? await describeRemote(deps, scope) : null };
    },
  });

  api.patch('/servers/:serverId/remote', {
    config: { needs: 'admin' },
    schema: {
      summary: "Change a remote server's URL or headers",
      description: '`headers` replaces them all. A new URL needs them again.',
      body: remoteBodySchema.partial(),
      ...shapes,
    },
    async handler(request) {
      const scope = serverScopeOf(request);
      await changeRemote(deps, scope, request.body);
      await checkNow(deps, scope);
      return describeRemote(deps, scope);
    },
  });

  api.post('/servers/:serverId/remote/refresh', {
    config: { needs: 'developer' },
    schema: { summary: 'Check now what a remote server offers, and hold any change for approval', ...shapes },
    async handler(request) {
      const scope = serverScopeOf(request);
      await checkNow(deps, scope);
      return describeRemote(deps, scope);
    },
  });
}
