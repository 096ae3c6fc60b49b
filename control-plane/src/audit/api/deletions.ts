// Deleting a server or a tenant removes all that it owns, and leaves its audit log.
import { Prisma, type Tx } from '@fusegate/prisma';
import * as z from 'zod';
import { notFound, serverScopeOf, tenantScopeOf } from '../../access/guard.ts';
import { endAccounts, releaseAccounts } from '../../accounts/ending.ts';
import { serverPath, tenantPath, type Api } from '../../api/shapes.ts';
import type { Deps } from '../../deps.ts';
import { endConnections, toServersOf } from '../../oauth/connections.ts';
import { warnSinksOfTenant } from '../../sinks/interrupt.ts';
import { recordChange } from '../change.ts';

/**
 * Asks the catalog which tables hold such rows, so that none is left behind in a table that was added later.
 * Usage stays too: a tenant's totals include the servers that it had, and it expires by itself.
 */
async function deleteOwned(unscoped: Tx, column: 'tenant_id' | 'server_id', id: string): Promise<void> {
  const tables = await unscoped.$queryRaw<{ name: string }[]>`
    SELECT attrelid::regclass::text AS name FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
    WHERE attname = ${column} AND relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p')
      AND NOT starts_with(relname, 'audit_') AND (relname, attname) <> ('usage', 'server_id')
    ORDER BY relname = 'servers'`;
  // PostgreSQL has quoted the name.
  for (const { name } of tables) {
    await unscoped.$executeRaw`DELETE FROM ${Prisma.raw(name)} WHERE ${Prisma.raw(column)} = ${id}::uuid`;
  }
}

export function addDeletionRoutes(api: Api, deps: Deps): void {
  const { db, notices, now } = deps;
  api.delete('/servers/:serverId', {
    config: { needs: 'admin' },
    schema: {
      summary: 'Delete a server, with its tokens, secrets, deployments and state',
      description: "Its events stay in the tenant's audit log.",
      params: serverPath,
      response: { 204: z.undefined() },
    },
    async handler(request, reply) {
      const scope = serverScopeOf(request);
      const { actor, serverId } = scope;
      const accounts = await db.unscoped.$transaction(async (tx) => {
        const [server] = await tx.$queryRaw<
          { name: string }[]
        >`SELECT name FROM servers WHERE id = ${serverId}::uuid FOR UPDATE`;
        if (!server) throw notFound('server');
        await endConnections(tx, { actor, where: { serverId }, reason: 'server_deleted' });
        const ended = await endAccounts(tx, { actor, where: { serverId }, reason: 'server_deleted' });
        await deleteOwned(tx, 'server_id', serverId);
        await tx.policy.deleteMany({ where: { subjectId: serverId } });
        await tx.server.delete({ where: { id: serverId } });
        await recordChange(tx, scope, { type: 'server.deleted', name: server.name });
        return ended;
      });
      await notices.announce(serverId);
      await releaseAccounts(deps, accounts);
      return reply.code(204).send();
    },
  });

  api.delete('/tenants/:tenantId', {
    config: { needs: 'operator' },
    schema: {
      summary: 'Delete a tenant and all that it owns',
      description: 'Its audit log lasts out its retention, under `/audit/logs`.',
      params: tenantPath,
      response: { 204: z.undefined() },
    },
    async handler(request, reply) {
      const scope = tenantScopeOf(request);
      const { actor, tenantId } = scope;
      await warnSinksOfTenant(deps, scope);
      const accounts = await db.unscoped.$transaction(async (tx) => {
        const [tenant] = await tx.$queryRaw<
          { name: string }[]
        >`SELECT name FROM tenants WHERE id = ${tenantId}::uuid FOR UPDATE`;
        if (!tenant) throw notFound('tenant');
        // This also keeps the sealer away from the usage that is about to go.
        await tx.auditHead.update({
          where: { tenantId },
          data: { deletedAt: new Date(now()), deletedName: tenant.name },
        });
        await endConnections(tx, { actor, where: await toServersOf(tx, tenantId), reason: 'tenant_deleted' });
        const ended = await endAccounts(tx, { actor, where: { tenantId }, reason: 'tenant_deleted' });
        await deleteOwned(tx, 'tenant_id', tenantId);
        await tx.tenant.delete({ where: { id: tenantId } });
        await recordChange(tx, scope, { type: 'tenant.deleted', name: tenant.name });
        return ended;
      });
      await notices.announce(tenantId);
      await releaseAccounts(deps, accounts);
      return reply.code(204).send();
    },
  });
}
