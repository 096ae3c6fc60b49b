import { randomUUIDv7 } from 'node:crypto';
import { toolPatternSchema } from '@fusegate/platform';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { notFound, tenantScopeOf } from '../access/guard.ts';
import { recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { pageQuery, pageSchema, readPage } from './paging.ts';
import { nameSchema, NO_CONTENT, tenantPath, timeSchema, type Api } from './shapes.ts';
import { warnOfIdlePatterns, warningsSchema } from './warnings.ts';

const MAX_SWITCHES = 1000;

const switchSchema = z.object({
  id: z.uuid(),
  serverId: z.uuid().nullable(),
  tool: z.string().nullable(),
  principalId: z.string().nullable(),
  reason: z.string().nullable(),
  createdAt: timeSchema,
});

const newSwitchSchema = z
  .strictObject({
    serverId: z.uuid(),
    tool: toolPatternSchema,
    principalId: z
      .string()
      .regex(/^[^\p{Cc}\p{Cs}]{1,1000}$/u)
      .describe("As the audit log gives it: a token's or person's id, say"),
    reason: nameSchema.describe('Shown to the callers that are refused'),
  })
  .partial();

export function addKillSwitchRoutes(api: Api, deps: Deps): void {
  const { db, notices } = deps;

  api.post('/tenants/:tenantId/kill-switches', {
    config: { needs: 'admin' },
    schema: {
      summary: 'Stop calls at once',
      description: "Refuses and ends the calls that match every field given. With none, that is all of the tenant's.",
      params: tenantPath,
      body: newSwitchSchema,
      response: { 201: switchSchema.extend({ warnings: warningsSchema }) },
    },
    async handler(request, reply) {
      const scope = tenantScopeOf(request);
      const { tenantId } = scope;
      const row = await db.asTenant(tenantId, async (tx) => {
        const { serverId: id } = request.body;
        if (id && !(await tx.server.findUnique({ where: { id } }))) throw notFound('server');
        if ((await tx.killSwitch.count()) >= MAX_SWITCHES) {
          throw new Fault(
            'conflict',
            `A tenant may have ${MAX_SWITCHES} kill switches. Lift some, or revoke their tokens.`,
          );
        }
        const created = await tx.killSwitch.create({ data: { ...request.body, id: randomUUIDv7(), tenantId } });
        await recordChange(tx, scope, { type: 'kill_switch.set', switchId: created.id, ...request.body });
        return created;
      });
      const { serverId, tool } = row;
      await notices.announce(serverId ?? tenantId);
      const warnings = serverId && tool ? await warnOfIdlePatterns(deps, { tenantId, serverId }, [tool]) : [];
      return reply.code(201).send({ ...row, warnings });
    },
  });

  api.get('/tenants/:tenantId/kill-switches', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'List kill switches',
      params: tenantPath,
      querystring: pageQuery,
      response: { 200: pageSchema(switchSchema) },
    },
    handler(request) {
      const { tenantId } = tenantScopeOf(request);
      return readPage(request.query, { tenantId }, (page) =>
        db.asTenant(tenantId, (tx) => tx.killSwitch.findMany(page)),
      );
    },
  });

  api.delete('/tenants/:tenantId/kill-switches/:switchId', {
    config: { needs: 'admin' },
    schema: {
      summary: 'Lift a kill switch',
      params: tenantPath.extend({ switchId: z.uuid() }),
      response: NO_CONTENT,
    },
    async handler(request, reply) {
      const scope = tenantScopeOf(request);
      const { serverId } = await db.asTenant(scope.tenantId, async (tx) => {
        const row = await tx.killSwitch.findUnique({ where: { id: request.params.switchId } });
        if (!row) throw notFound('kill switch');
        await tx.killSwitch.deleteMany({ where: { id: row.id } });
        await recordChange(
          tx,
          { ...scope, serverId: row.serverId ?? undefined },
          { type: 'kill_switch.lifted', switchId: row.id },
        );
        return row;
      });
      await notices.announce(serverId ?? scope.tenantId);
      return reply.code(204).send();
    },
  });
}
