import { randomUUIDv7 } from 'node:crypto';
import { digestToken, mintToken, rateLimitSchema, toolPatternSchema } from '@fusegate/platform';
import type { Prisma, Token, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyRequest } from 'fastify';
import * as z from 'zod';
import { personBehind } from '../access/actor.ts';
import { serverScopeOf, tenantScopeOf, type TenantScope } from '../access/guard.ts';
import { recheckMaker } from '../access/handed-out.ts';
import { requireRole, ROLES } from '../access/roles.ts';
import { recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { pageQuery, pageSchema, readPage } from './paging.ts';
import {
  nameSchema,
  NO_CONTENT,
  serverPath,
  stored,
  storedRateLimit,
  tenantPath,
  timeSchema,
  type Api,
} from './shapes.ts';
import { warningsSchema, warnOfIdlePatterns } from './warnings.ts';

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
  lastUsedAt: timeSchema.nullable().describe('To within a minute'),
  makerId: z.uuid().nullable().describe('The person who made it, or made the token that did. It ends with their role'),
  replacedBy: z.uuid().nullable(),
  createdAt: timeSchema,
});
const createdSchema = tokenSchema.extend({ token: z.string().describe('Shown only this once') });

const common = { name: nameSchema, expiresAt: timeSchema.optional() };
const apiTokenSchema = z.strictObject({ ...common, role: z.enum(ROLES).exclude(['user']) });
const serverTokenSchema = z.discriminatedUnion('kind', [
  z.strictObject({ ...common, kind: z.literal('deploy') }),
  z.strictObject({
    ...common,
    kind: z.literal('agent'),
    tools: z.array(toolPatternSchema).max(200).optional(),
    readOnly: z.boolean().optional(),
    inUrl: z.boolean().optional(),
    rateLimit: rateLimitSchema.optional(),
  }),
]);

type NewToken = z.infer<typeof serverTokenSchema> | (z.infer<typeof apiTokenSchema> & { kind: 'api' });

const tokenPath = z.object({ tokenId: z.uuid().toLowerCase() });
const rotationSchema = z.strictObject({
  overlapSeconds: z
    .int()
    .min(0)
    .max(30 * 86_400)
    .default(3600)
    .describe('How long the old token still works'),
});

type Scope = TenantScope & { serverId?: string };
type Minted = Token & { token: string };

async function mint(
  tx: Tx,
  scope: Scope,
  settings: Omit<Prisma.TokenCreateManyInput, 'id' | 'tenantId' | 'digest'>,
): Promise<Minted> {
  const { tenantId, serverId } = scope;
  const token = mintToken(settings.kind);
  const makerId = personBehind(scope.actor);
  const row = await tx.token.create({
    data: { ...settings, id: randomUUIDv7(), tenantId, serverId, makerId, digest: digestToken(token) },
  });
  await recordChange(tx, scope, { type: 'token.created', tokenId: row.id, ...settings });
  return { ...row, token };
}

export async function createToken(deps: Deps, scope: Scope, settings: NewToken): Promise<Minted> {
  // Nobody grants more than they hold.
  if (settings.kind === 'api') requireRole(scope.actor, settings.role);
  if (settings.expiresAt && settings.expiresAt.getTime() <= deps.now()) {
    throw new Fault('bad_request', 'expiresAt: must be in the future');
  }
  const minted = await deps.db.asTenant(scope.tenantId, (tx) => mint(tx, scope, settings));
  await recheckMaker(deps, scope);
  return minted;
}

/** The token, if the actor may end or replace it. */
async function findManaged(tx: Tx, { actor }: TenantScope, id: string): Promise<Token> {
  const token = await tx.token.findUniqueOrThrow({ where: { id } });
  if (token.role) requireRole(actor, token.role === 'owner' ? 'owner' : 'admin');
  return token;
}

/** The new token has the old one's settings and length of life. */
async function rotateToken(
  deps: Deps,
  tenantScope: TenantScope,
  { tokenId, overlapSeconds }: { tokenId: string; overlapSeconds: number },
): Promise<Minted> {
  const { db, notices, now } = deps;
  const fresh = await db.asTenant(tenantScope.tenantId, async (tx) => {
    const old = await findManaged(tx, tenantScope, tokenId);
    const { name, kind, role, readOnly, inUrl, createdAt } = old;
    const scope = { ...tenantScope, serverId: old.serverId ?? undefined };
    const expiresAt = old.expiresAt && new Date(now() + Number(old.expiresAt) - Number(createdAt));
    const copied = {
      name,
      kind,
      role,
      readOnly,
      inUrl,
      tools: old.tools ?? undefined,
      rateLimit: old.rateLimit ?? undefined,
    };
    const minted = await mint(tx, scope, { ...copied, expiresAt });
    const endsAt = new Date(Math.min(old.expiresAt?.getTime() ?? Infinity, now() + overlapSeconds * 1000));
    const change = { replacedBy: minted.id, expiresAt: endsAt };
    const { count } = await tx.token.updateMany({
      where: { id: tokenId, revokedAt: null, replacedBy: null },
      data: change,
    });
    if (count === 0) throw new Fault('conflict', 'This token is revoked, or has been rotated already.');
    await recordChange(tx, scope, { type: 'token.rotated', tokenId, name, ...change });
    return minted;
  });
  await notices.announce(tokenId);
  await recheckMaker(deps, tenantScope);
  return fresh;
}

async function revokeToken({ db, notices, now }: Deps, scope: TenantScope, tokenId: string): Promise<void> {
  const { id } = await db.asTenant(scope.tenantId, async (tx) => {
    const token = await findManaged(tx, scope, tokenId);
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
      response: { 201: createdSchema.extend({ warnings: warningsSchema }) },
    },
    async handler(request, reply) {
      const { body } = request;
      const scope = serverScopeOf(request);
      const warnings = await warnOfIdlePatterns(deps, scope, (body.kind === 'agent' && body.tools) || []);
      return reply.code(201).send({ ...(await createToken(deps, scope, body)), warnings });
    },
  });

  api.get('/servers/:serverId/tokens', {
    config: { needs: 'viewer' },
    schema: { summary: "List a server's tokens", params: serverPath, ...listing },
    handler: (request) => list(request, serverScopeOf(request).serverId),
  });

  api.post('/tokens/:tokenId/rotate', {
    config: { needs: 'developer' },
    schema: {
      summary: 'Replace a token, and let the old one work a little longer',
      params: tokenPath,
      body: rotationSchema.nullish(),
      response: { 201: createdSchema },
    },
    async handler(request, reply) {
      const rotation = { ...request.params, ...rotationSchema.parse(request.body ?? {}) };
      return reply.code(201).send(await rotateToken(deps, tenantScopeOf(request), rotation));
    },
  });

  api.delete('/tokens/:tokenId', {
    config: { needs: 'developer' },
    schema: { summary: 'Revoke a token', params: tokenPath, response: NO_CONTENT },
    async handler(request, reply) {
      await revokeToken(deps, tenantScopeOf(request), request.params.tokenId);
      return reply.code(204).send();
    },
  });
}
