import { randomUUIDv7 } from 'node:crypto';
import { digestToken, mintToken, rateLimitSchema } from '@fusegate/platform';
import type { Token } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyRequest } from 'fastify';
import * as z from 'zod';
import { serverScopeOf, tenantScopeOf, type TenantScope } from '../access/guard.ts';
import { requireRole, ROLES } from '../access/roles.ts';
import { recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { pageQuery, pageSchema, readPage } from './paging.ts';
import { nameSchema, serverPath, stored, storedRateLimit, tenantPath, timeSchema, type Api } from './shapes.ts';

const tokenSchema = z.object({
  id: z.uuid(),
  name: z.string(),
  kind: z.enum(['api', 'deploy', 'agent']),
  role: z.enum(ROLES).nullable(),
  serverId: z.uuid().nullable(),
  tools: stored(z.array(z.string())),
  readOnly: z.boolean(),
  inUrl: z.boolean(),
  rateLimit: storedRateLimit,
  expiresAt: timeSchema.nullable(),
  revokedAt: timeSchema.nullable(),
  createdAt: timeSchema,
});
const createdSchema = tokenSchema.extend({ token: z.string().describe('Shown only this once') });

const common = { name: nameSchema, expiresAt: timeSchema.optional() };
const apiTokenSchema = z.strictObject({ ...common, role: z.enum(ROLES).exclude(['user']) });
const toolPattern = z.string().regex(/^[\w.*-]{1,128}$/, 'must be letters, digits, ".", "_", "-" and the wildcard "*"');
const serverTokenSchema = z.discriminatedUnion('kind', [
  z.strictObject({ ...common, kind: z.literal('deploy') }),
  z.strictObject({
    ...common,
    kind: z.literal('agent'),
    tools: z.array(toolPattern).max(200).optional(),
    readOnly: z.boolean().optional(),
    inUrl: z.boolean().optional(),
    rateLimit: rateLimitSchema.optional(),
  }),
]);

type NewToken = z.infer<typeof serverTokenSchema> | (z.infer<typeof apiTokenSchema> & { kind: 'api' });

export async function createToken(
  { db, now }: Deps,
  scope: TenantScope & { serverId?: string },
  settings: NewToken,
): Promise<Token & { token: string }> {
  // Nobody grants more than they hold.
  if (settings.kind === 'api') requireRole(scope.actor, settings.role);
  if (settings.expiresAt && settings.expiresAt.getTime() <= now()) {
    throw new Fault('bad_request', 'expiresAt: must be in the future');
  }
  const { tenantId, serverId } = scope;
  const id = randomUUIDv7();
  const token = mintToken(settings.kind);
  return db.asTenant(tenantId, async (tx) => {
    await recordChange(tx, scope, { type: 'token.created', tokenId: id, ...settings });
    const row = await tx.token.create({ data: { ...settings, id, tenantId, serverId, digest: digestToken(token) } });
    return { ...row, token };
  });
}

async function revokeToken({ db, notices, now }: Deps, scope: TenantScope, tokenId: string): Promise<void> {
  const { id } = await db.asTenant(scope.tenantId, async (tx) => {
    const token = await tx.token.findUniqueOrThrow({ where: { id: tokenId } });
    if (token.role) requireRole(scope.actor, token.role === 'owner' ? 'owner' : 'admin');
    const { count } = await tx.token.updateMany({
      where: { id: tokenId, revokedAt: null },
      data: { revokedAt: new Date(now()) },
    });
    if (count > 0) {
      const event = { type: 'token.revoked', tokenId: token.id, name: token.name };
      await recordChange(tx, { ...scope, serverId: token.serverId ?? undefined }, event);
    }
    return token;
  });
  await notices.announce(id);
}

export function addTokenRoutes(api: Api, deps: Deps): void {
  const listing = { querystring: pageQuery, response: { 200: pageSchema(tokenSchema) } };
  function list(
    request: FastifyRequest<{ Querystring: z.infer<typeof pageQuery> }>,
    serverId: string | null,
  ): ReturnType<typeof readPage<unknown, Token>> {
    const { tenantId } = tenantScopeOf(request);
    return readPage(request.query, { tenantId, serverId }, (page) =>
      deps.db.asTenant(tenantId, (tx) => tx.token.findMany(page)),
    );
  }

  api.post('/tenants/:tenantId/tokens', {
    config: { needs: 'admin' },
    schema: {
      summary: 'Create a token for this API',
      params: tenantPath,
      body: apiTokenSchema,
      response: { 201: createdSchema },
    },
    handler: async (request, reply) =>
      reply.code(201).send(await createToken(deps, tenantScopeOf(request), { ...request.body, kind: 'api' })),
  });

  api.get('/tenants/:tenantId/tokens', {
    config: { needs: 'viewer' },
    schema: { summary: "List a tenant's API tokens", params: tenantPath, ...listing },
    handler: (request) => list(request, null),
  });

  api.post('/servers/:serverId/tokens', {
    config: { needs: 'developer' },
    schema: {
      summary: 'Create an agent or deploy token',
      params: serverPath,
      body: serverTokenSchema,
      response: { 201: createdSchema },
    },
    handler: async (request, reply) =>
      reply.code(201).send(await createToken(deps, serverScopeOf(request), request.body)),
  });

  api.get('/servers/:serverId/tokens', {
    config: { needs: 'viewer' },
    schema: { summary: "List a server's tokens", params: serverPath, ...listing },
    handler: (request) => list(request, serverScopeOf(request).serverId),
  });

  api.delete('/tokens/:tokenId', {
    config: { needs: 'developer' },
    schema: { summary: 'Revoke a token', params: z.object({ tokenId: z.uuid() }), response: { 204: z.undefined() } },
    async handler(request, reply) {
      await revokeToken(deps, tenantScopeOf(request), request.params.tokenId);
      return reply.code(204).send();
    },
  });
}
