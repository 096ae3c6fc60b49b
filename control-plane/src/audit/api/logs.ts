import type { AuditHead } from '@fusegate/prisma';
import * as z from 'zod';
import { pageQuery, pageSchema, readPage } from '../../api/paging.ts';
import { timeSchema, type Api } from '../../api/shapes.ts';
import type { Deps } from '../../deps.ts';
import { recordChange } from '../change.ts';
import type { Door } from './shapes.ts';

/** At least a week, so that whoever takes over an owner's account cannot have their tracks pruned at once. */
const retentionSchema = z.int().min(7).max(36_500);
/** Nor the older history: a shorter retention waits this long, for someone to notice and undo it. */
const HOLD_MS = 7 * 86_400_000;

const logSchema = z.object({
  id: z.uuid().describe("The tenant's id, or the nil UUID for the operator's own log"),
  size: z.int().describe('The `seq` of the last event'),
  pruned: z.int().describe('How many events retention has removed'),
  retentionDays: retentionSchema,
  heldUntil: timeSchema.nullable().describe('Nothing is pruned for a week after the retention is shortened'),
  deletedAt: timeSchema.nullable().describe('When the tenant was deleted'),
  deletedName: z.string().nullable(),
});

function toLog({ tenantId, seq, prunedSeq, ...head }: AuditHead): z.output<typeof logSchema> {
  return { ...head, id: tenantId, size: Number(seq), pruned: Number(prunedSeq) };
}

export function addLogRoutes(api: Api, { db, now }: Deps, door: Door): void {
  const { path, params } = door;

  api.get(path, {
    config: { needs: door.readNeeds },
    schema: { summary: "Read an audit log's size and retention", params, response: { 200: logSchema } },
    async handler(request) {
      const { tenantId } = await door.open(request);
      return toLog(await db.asTenant(tenantId, (tx) => tx.auditHead.findUniqueOrThrow({ where: { tenantId } })));
    },
  });

  api.patch(path, {
    config: { needs: door.changeNeeds },
    schema: {
      summary: 'Set how long events are kept',
      params,
      body: z.strictObject({ retentionDays: retentionSchema }),
      response: { 200: logSchema },
    },
    async handler(request) {
      const scope = await door.open(request);
      const { tenantId } = scope;
      const head = await db.asTenant(tenantId, async (tx) => {
        await recordChange(tx, scope, { type: 'audit.retention_updated', changes: request.body });
        await tx.auditHead.updateMany({
          where: { tenantId, retentionDays: { gt: request.body.retentionDays } },
          data: { heldUntil: new Date(now() + HOLD_MS) },
        });
        return tx.auditHead.update({ where: { tenantId }, data: request.body });
      });
      return toLog(head);
    },
  });
}

export function addLogListRoute(api: Api, { db }: Deps): void {
  api.get('/audit/logs', {
    config: { needs: 'operator' },
    schema: {
      summary: "List every audit log: the operator's own, and those of tenants, deleted or not",
      querystring: pageQuery,
      response: { 200: pageSchema(logSchema) },
    },
    handler: (request) =>
      readPage(request.query, {}, async ({ where, take }) => {
        const heads = await db.unscoped.auditHead.findMany({
          where: { tenantId: where.id },
          orderBy: { tenantId: 'desc' },
          take,
        });
        return heads.map(toLog);
      }),
  });
}
