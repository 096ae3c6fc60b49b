import { randomUUIDv7 } from 'node:crypto';
import { toolPatternSchema } from '@fusegate/platform';
import type { AccessEntry } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { pageQuery, pageSchema, readPage } from '../../api/paging.ts';
import { idSchema, labelSchema, NO_CONTENT, serverPath, timeSchema, type Api } from '../../api/shapes.ts';
import { warningsSchema, warnOfIdlePatterns } from '../../api/warnings.ts';
import { recordChange } from '../../audit/change.ts';
import type { Deps } from '../../deps.ts';
import { notFound, serverScopeOf, type ServerScope } from '../guard.ts';

const MAX_ENTRIES = 2000;

const grant = { tools: z.array(toolPatternSchema).min(1).max(200), readOnly: z.boolean().optional() };
const subjectSchema = z.strictObject({
  personId: idSchema.optional(),
  providerId: idSchema.optional(),
  group: labelSchema.optional(),
  issuerId: idSchema.optional(),
  claim: labelSchema.optional(),
  value: labelSchema.optional(),
});
const SUBJECTS = ['personId', 'group providerId', 'issuerId', 'claim issuerId value'];
const newEntrySchema = subjectSchema
  .extend(grant)
  .refine(
    ({ tools, readOnly, ...subject }) => SUBJECTS.includes(Object.keys(subject).sort().join(' ')),
    'must name a personId, a providerId with a group, or an issuerId with or without a claim and its value',
  );

const entryPath = serverPath.extend({ entryId: idSchema });
const entrySchema = z.object({
  id: z.uuid(),
  personId: z.uuid().nullable(),
  providerId: z.uuid().nullable(),
  group: z.string().nullable(),
  issuerId: z.uuid().nullable(),
  claim: z.string().nullable(),
  value: z.string().nullable(),
  tools: z.array(z.string()),
  readOnly: z.boolean(),
  createdAt: timeSchema,
});
const savedSchema = entrySchema.extend({ warnings: warningsSchema });

async function addEntry(
  { db }: Deps,
  scope: ServerScope,
  settings: z.infer<typeof newEntrySchema>,
): Promise<AccessEntry> {
  const { tenantId, serverId } = scope;
  const { personId, providerId, issuerId } = settings;
  if (providerId && !(await db.unscoped.identityProvider.findUnique({ where: { id: providerId } }))) {
    throw notFound('identity provider');
  }
  return db.asTenant(tenantId, async (tx) => {
    if (personId && !(await tx.member.findFirst({ where: { personId } }))) throw notFound('member');
    if (issuerId && !(await tx.issuer.findUnique({ where: { id: issuerId } }))) throw notFound('issuer');
    if ((await tx.accessEntry.count({ where: { serverId } })) >= MAX_ENTRIES) {
      throw new Fault('conflict', `An access list has at most ${MAX_ENTRIES} entries. Use groups.`);
    }
    const id = randomUUIDv7();
    await recordChange(tx, scope, { type: 'access.granted', entryId: id, ...settings });
    return tx.accessEntry.create({ data: { ...settings, id, tenantId, serverId } });
  });
}

export function addAccessListRoutes(api: Api, deps: Deps): void {
  const { db, notices } = deps;
  async function publish(scope: ServerScope, entry: AccessEntry): Promise<z.output<typeof savedSchema>> {
    await notices.announce(scope.serverId);
    return { ...entry, warnings: await warnOfIdlePatterns(deps, scope, entry.tools) };
  }

  api.post('/servers/:serverId/access', {
    config: { needs: 'admin' },
    schema: {
      summary: "Let a member, a group or an issuer's JWTs use tools",
      params: serverPath,
      body: newEntrySchema,
      response: { 201: savedSchema },
    },
    async handler(request, reply) {
      const scope = serverScopeOf(request);
      return reply.code(201).send(await publish(scope, await addEntry(deps, scope, request.body)));
    },
  });

  api.get('/servers/:serverId/access', {
    config: { needs: 'viewer' },
    schema: {
      summary: "A server's access list",
      params: serverPath,
      querystring: pageQuery,
      response: { 200: pageSchema(entrySchema) },
    },
    handler(request) {
      const { tenantId, serverId } = serverScopeOf(request);
      return readPage(request.query, { serverId }, (page) =>
        db.asTenant(tenantId, (tx) => tx.accessEntry.findMany(page)),
      );
    },
  });

  api.patch('/servers/:serverId/access/:entryId', {
    config: { needs: 'admin' },
    schema: {
      summary: 'Change what an entry grants',
      params: entryPath,
      body: z.strictObject(grant).partial(),
      response: { 200: savedSchema },
    },
    async handler(request) {
      const scope = serverScopeOf(request);
      const where = { id: request.params.entryId, serverId: scope.serverId };
      const entry = await db.asTenant(scope.tenantId, async (tx) => {
        if (!(await tx.accessEntry.findUnique({ where }))) throw notFound('access entry');
        await recordChange(tx, scope, { type: 'access.updated', entryId: where.id, changes: request.body });
        return tx.accessEntry.update({ where, data: request.body });
      });
      return publish(scope, entry);
    },
  });

  api.delete('/servers/:serverId/access/:entryId', {
    config: { needs: 'admin' },
    schema: { summary: 'Remove an entry', params: entryPath, response: NO_CONTENT },
    async handler(request, reply) {
      const scope = serverScopeOf(request);
      const where = { id: request.params.entryId, serverId: scope.serverId };
      await db.asTenant(scope.tenantId, async (tx) => {
        const { count } = await tx.accessEntry.deleteMany({ where });
        if (count === 0) throw notFound('access entry');
        await recordChange(tx, scope, { type: 'access.removed', entryId: where.id });
      });
      await notices.announce(scope.serverId);
      return reply.code(204).send();
    },
  });
}
