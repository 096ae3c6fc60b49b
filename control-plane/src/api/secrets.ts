// Values go in and never come out: no route, event or log line holds one.
import { randomUUIDv7 } from 'node:crypto';
import { sealSchema } from '@fusegate/platform/egress';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { notFound, serverScopeOf } from '../access/guard.ts';
import { recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { addClientCertificateRoutes } from './client-certificates.ts';
import { pageQuery, pageSchema, readPage } from './paging.ts';
import { secretBodySchema, toStoredSecret } from './sealing.ts';
import { NO_CONTENT, serverPath, stored, timeSchema, toJsonColumn, type Api } from './shapes.ts';

const MAX_SECRETS = 100;

const secretPath = serverPath.extend({
  name: z.string().regex(/^[A-Za-z]\w{0,99}$/, 'must start with a letter and hold only letters, digits and "_"'),
});
const secretSchema = z.object({ name: z.string(), seal: stored(sealSchema), updatedAt: timeSchema });

export function addSecretRoutes(api: Api, deps: Deps): void {
  const { db, keyring, notices, now } = deps;
  addClientCertificateRoutes(api, deps);

  api.put('/servers/:serverId/secrets/:name', {
    config: { needs: 'developer' },
    schema: {
      summary: 'Set a secret',
      params: secretPath,
      body: secretBodySchema,
      response: { 200: secretSchema },
    },
    async handler(request) {
      const scope = serverScopeOf(request);
      const { tenantId, serverId } = scope;
      const { name } = request.params;
      const { value, seal } = toStoredSecret(request.body);
      const ciphertext = keyring.encrypt({ tenantId, serverId, name }, value);
      const update = { id: randomUUIDv7(), ciphertext, seal: toJsonColumn(seal), updatedAt: new Date(now()) };
      const secret = await db.asTenant(tenantId, async (tx) => {
        // On a remote server it would rewrite replies, and could cut up a header's value so that its mask misses.
        const { kind } = await tx.server.findUniqueOrThrow({ where: { id: serverId } });
        if (kind !== 'hosted')
          throw new Fault(
            'conflict',
            `This is a ${kind} server, which has no connector to read a secret.${kind === 'remote' ? ' Give it headers instead.' : ''}`,
          );
        if ((await tx.secret.count({ where: { serverId, name: { not: name } } })) >= MAX_SECRETS) {
          throw new Fault('conflict', `A server may have ${MAX_SECRETS} secrets. Delete one first.`);
        }
        await recordChange(tx, scope, { type: 'secret.set', name, seal });
        const create = { ...update, tenantId, serverId, name };
        return tx.secret.upsert({ where: { serverId_name: { serverId, name } }, create, update });
      });
      await notices.announce(serverId);
      return secret;
    },
  });

  api.get('/servers/:serverId/secrets', {
    config: { needs: 'viewer' },
    schema: {
      summary: "List the names of a server's secrets",
      params: serverPath,
      querystring: pageQuery,
      response: { 200: pageSchema(secretSchema) },
    },
    handler(request) {
      const { tenantId, serverId } = serverScopeOf(request);
      return readPage(request.query, { serverId }, (page) =>
        db.asTenant(tenantId, (tx) => tx.secret.findMany({ ...page, omit: { ciphertext: true } })),
      );
    },
  });

  api.delete('/servers/:serverId/secrets/:name', {
    config: { needs: 'developer' },
    schema: { summary: 'Delete a secret', params: secretPath, response: NO_CONTENT },
    async handler(request, reply) {
      const scope = serverScopeOf(request);
      const { name } = request.params;
      await db.asTenant(scope.tenantId, async (tx) => {
        const { count } = await tx.secret.deleteMany({ where: { serverId: scope.serverId, name } });
        if (count === 0) throw notFound('secret');
        await recordChange(tx, scope, { type: 'secret.deleted', name });
      });
      await notices.announce(scope.serverId);
      return reply.code(204).send();
    },
  });
}
