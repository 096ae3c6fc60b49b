import { randomUUIDv7 } from 'node:crypto';
import type { IdentityProvider } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import type { Actor } from '../../access/actor.ts';
import { actorOf, notFound } from '../../access/guard.ts';
import { pageQuery, pageSchema, readPage } from '../../api/paging.ts';
import {
  httpUrlSchema,
  idSchema,
  labelSchema,
  nameSchema,
  NO_CONTENT,
  timeSchema,
  type Api,
} from '../../api/shapes.ts';
import { INSTALLATION, recordChange } from '../../audit/change.ts';
import type { Deps } from '../../deps.ts';
import { endConnections } from '../../oauth/connections.ts';
import { joinsSchema } from '../identities.ts';
import { discover, redirectUriOf, secretPlaceOf } from '../sso.ts';

const config = { needs: 'operator' } as const;
const providerPath = z.object({ providerId: idSchema });

/** The issuer is not among these: with another one, the same subjects would be other people. */
const settings = {
  name: nameSchema,
  clientId: labelSchema.trim(),
  clientSecret: z.string().trim().min(1).max(4096),
  scopes: z
    .array(z.string().regex(/^[!#-[\]-~]{1,200}$/, 'must be one scope'))
    .max(20)
    .refine((scopes) => scopes.includes('openid'), 'must include "openid"'),
  groupsClaim: labelSchema,
  joins: joinsSchema.describe('Who becomes a member at sign-in, with no invitation'),
};
const newProviderSchema = z.strictObject({
  ...settings,
  issuer: httpUrlSchema,
  scopes: settings.scopes.default(['openid', 'email', 'profile']),
  groupsClaim: settings.groupsClaim.default('groups'),
  joins: settings.joins.default([]),
});
const providerSchema = z.object({
  id: z.uuid(),
  name: z.string(),
  issuer: z.string(),
  clientId: z.string(),
  scopes: z.array(z.string()),
  groupsClaim: z.string(),
  joins: joinsSchema,
  redirectUri: z.string().describe('Register this with the provider'),
  createdAt: timeSchema,
});

function describe(deps: Deps, provider: IdentityProvider): z.output<typeof providerSchema> {
  return { ...provider, joins: joinsSchema.parse(provider.joins), redirectUri: redirectUriOf(deps, provider) };
}

async function requireTenants({ db }: Deps, joins: z.infer<typeof joinsSchema> = []): Promise<void> {
  const ids = [...new Set(joins.map(({ tenantId }) => tenantId))];
  if ((await db.unscoped.tenant.count({ where: { id: { in: ids } } })) < ids.length) throw notFound('tenant');
}

async function createProvider(
  deps: Deps,
  actor: Actor,
  body: z.infer<typeof newProviderSchema>,
): Promise<IdentityProvider> {
  const { clientSecret: secret, ...shown } = body;
  await requireTenants(deps, body.joins);
  await discover(deps, { ...shown, secret }).catch((error: Error) => {
    const reason = error.cause instanceof Fault ? error.cause.message : `${error.message}.`;
    throw new Fault('bad_request', `issuer: its OpenID configuration could not be read. ${reason}`);
  });
  const id = randomUUIDv7();
  return deps.db.unscoped.$transaction(async (tx) => {
    await recordChange(tx, { actor, tenantId: INSTALLATION }, { type: 'provider.created', providerId: id, ...shown });
    return tx.identityProvider.create({
      data: { ...shown, id, clientSecret: deps.keyring.encrypt(secretPlaceOf(id), secret) },
    });
  });
}

async function deleteProvider({ db, notices }: Deps, actor: Actor, providerId: string): Promise<void> {
  await db.unscoped.$transaction(async (tx) => {
    const policy = await tx.signInPolicy.findFirst({ where: { providerId } });
    if (policy)
      throw new Fault('conflict', `The tenant ${policy.tenantId} requires this provider. Change its policy first.`);
    await endConnections(tx, { actor, where: { providerId }, reason: 'provider_deleted' });
    const { count } = await tx.identityProvider.deleteMany({ where: { id: providerId } });
    if (count === 0) throw notFound('identity provider');
    await recordChange(tx, { actor, tenantId: INSTALLATION }, { type: 'provider.deleted', providerId });
  });
  await notices.announce(providerId);
}

export function addProviderRoutes(api: Api, deps: Deps): void {
  const { unscoped } = deps.db;

  api.get('/auth/providers', {
    config: { needs: 'nothing' },
    schema: {
      summary: 'The identity providers that the sign-in page offers',
      security: [],
      querystring: pageQuery,
      response: { 200: pageSchema(providerSchema.pick({ id: true, name: true })) },
    },
    handler: ({ query }) => readPage(query, {}, (page) => unscoped.identityProvider.findMany(page)),
  });

  api.get('/identity-providers', {
    config,
    schema: {
      summary: 'List identity providers',
      querystring: pageQuery,
      response: { 200: pageSchema(providerSchema) },
    },
    async handler({ query }) {
      const { items, nextCursor } = await readPage(query, {}, (page) => unscoped.identityProvider.findMany(page));
      return { items: items.map((provider) => describe(deps, provider)), nextCursor };
    },
  });

  api.post('/identity-providers', {
    config,
    schema: { summary: 'Add an OpenID Connect provider', body: newProviderSchema, response: { 201: providerSchema } },
    handler: async (request, reply) =>
      reply.code(201).send(describe(deps, await createProvider(deps, actorOf(request), request.body))),
  });

  api.patch('/identity-providers/:providerId', {
    config,
    schema: {
      summary: 'Change an identity provider',
      params: providerPath,
      body: z.strictObject(settings).partial(),
      response: { 200: providerSchema },
    },
    async handler(request) {
      const { providerId: id } = request.params;
      const { clientSecret: secret, ...changes } = request.body;
      await requireTenants(deps, changes.joins);
      const clientSecret = secret ? deps.keyring.encrypt(secretPlaceOf(id), secret) : undefined;
      return unscoped.$transaction(async (tx) => {
        if (!(await tx.identityProvider.findUnique({ where: { id } }))) throw notFound('identity provider');
        const event = { type: 'provider.updated', providerId: id, changes, secretChanged: Boolean(secret) };
        await recordChange(tx, { actor: actorOf(request), tenantId: INSTALLATION }, event);
        return describe(deps, await tx.identityProvider.update({ where: { id }, data: { ...changes, clientSecret } }));
      });
    },
  });

  api.delete('/identity-providers/:providerId', {
    config,
    schema: {
      summary: 'Delete an identity provider, and sign out those who came through it',
      params: providerPath,
      response: NO_CONTENT,
    },
    async handler(request, reply) {
      await deleteProvider(deps, actorOf(request), request.params.providerId);
      return reply.code(204).send();
    },
  });
}
