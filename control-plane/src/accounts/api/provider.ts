// A client secret goes in and never comes out. Terms are never changed under the tokens that people gave on them.
import { randomUUIDv7 } from 'node:crypto';
import { connectUrlOf, encryptClientSecret, readProvider, type Provider } from '@fusegate/platform/accounts';
import type { AccountProvider, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyRequest } from 'fastify';
import type * as z from 'zod';
import { serverScopeOf, signInOf, type ServerScope } from '../../access/guard.ts';
import { lockMembership } from '../../access/membership.ts';
import { NO_CONTENT, serverPath, type Api } from '../../api/shapes.ts';
import { recordChange } from '../../audit/change.ts';
import type { Deps } from '../../deps.ts';
import { endAccounts, releaseAccounts, type EndedAccount } from '../ending.ts';
import { areSameTerms, redirectUriOf, settleTerms } from '../terms.ts';
import { providerBodySchema, setupSchema, type ProviderBody, type providerSchema } from './shapes.ts';

function describeProvider({ name, terms, clientSecret, createdAt }: Provider): z.output<typeof providerSchema> {
  const { use } = terms;
  const where = use.kind === 'hosted' ? use : { hosts: [new URL(use.url).hostname] };
  return { ...terms, ...where, name, hasSecret: clientSecret !== null, createdAt };
}

function describeSetup(deps: Deps, request: FastifyRequest, row: AccountProvider | null): z.output<typeof setupSchema> {
  const { serverId } = serverScopeOf(request);
  const personId = signInOf(request)?.person.id;
  return {
    redirectUri: redirectUriOf(deps, serverId),
    connectUrl: row && personId ? connectUrlOf(deps.publicUrl, { serverId, personId }) : null,
    provider: row && describeProvider(readProvider(row)),
  };
}

/** Nobody connects an account until the transaction ends. */
async function lockProvider(tx: Tx, { tenantId, serverId }: ServerScope): Promise<AccountProvider | null> {
  await lockMembership(tx, tenantId);
  return tx.accountProvider.findUnique({ where: { serverId } });
}

async function dropProvider(tx: Tx, { actor, serverId }: ServerScope, reason: string): Promise<EndedAccount[]> {
  const ended = await endAccounts(tx, { actor, where: { serverId }, reason });
  await tx.accountProvider.deleteMany({ where: { serverId } });
  return ended;
}

async function setProvider(deps: Deps, scope: ServerScope, body: ProviderBody): Promise<AccountProvider> {
  const { tenantId, serverId } = scope;
  const { name } = body;
  const { terms, secret } = await settleTerms(deps, scope, body);
  const { saved, ended } = await deps.db.asTenant(tenantId, async (tx) => {
    const previous = await lockProvider(tx, scope);
    const isKept = previous && areSameTerms(previous.terms, terms);
    if (!isKept && previous?.clientSecret && secret === undefined) {
      const advice = 'If Fusegate registered the client, leave out clientId to register another.';
      throw new Fault(
        'bad_request',
        `clientSecret: is needed again for this change, which also disconnects everyone. ${advice}`,
      );
    }
    const dropped = isKept ? [] : await dropProvider(tx, scope, 'provider_changed');
    const ids = { id: isKept ? previous.id : randomUUIDv7(), tenantId, serverId };
    const clientSecret = typeof secret === 'string' ? encryptClientSecret(deps.keyring, ids, secret) : secret;
    await recordChange(tx, scope, { type: 'account_provider.set', name, terms, secretSet: secret !== undefined });
    const update = { name, clientSecret };
    const create = { ...ids, ...update, terms };
    return { saved: await tx.accountProvider.upsert({ where: { id: ids.id }, create, update }), ended: dropped };
  });
  await deps.notices.announce(serverId);
  await releaseAccounts(deps, ended);
  return saved;
}

export function addAccountProviderRoutes(api: Api, deps: Deps): void {
  const { db, notices } = deps;

  api.get('/servers/:serverId/account-provider', {
    config: { needs: 'viewer' },
    schema: { summary: "Read a server's provider of accounts", params: serverPath, response: { 200: setupSchema } },
    async handler(request) {
      const { tenantId, serverId } = serverScopeOf(request);
      const row = await db.asTenant(tenantId, (tx) => tx.accountProvider.findUnique({ where: { serverId } }));
      return describeSetup(deps, request, row);
    },
  });

  api.put('/servers/:serverId/account-provider', {
    config: { needs: 'admin' },
    schema: {
      summary: 'Make a server act as each person at an OAuth provider',
      description: 'Any change but to the name or the secret needs the secret again, and disconnects every account.',
      params: serverPath,
      body: providerBodySchema,
      response: { 200: setupSchema },
    },
    handler: async (request) =>
      describeSetup(deps, request, await setProvider(deps, serverScopeOf(request), request.body)),
  });

  api.delete('/servers/:serverId/account-provider', {
    config: { needs: 'admin' },
    schema: {
      summary: "Remove a server's provider, and every account at it",
      params: serverPath,
      response: NO_CONTENT,
    },
    async handler(request, reply) {
      const scope = serverScopeOf(request);
      const ended = await db.asTenant(scope.tenantId, async (tx) => {
        const provider = await lockProvider(tx, scope);
        if (!provider) throw new Fault('not_found', 'This server has no provider of accounts.');
        await recordChange(tx, scope, { type: 'account_provider.deleted', name: provider.name });
        return dropProvider(tx, scope, 'provider_deleted');
      });
      await notices.announce(scope.serverId);
      await releaseAccounts(deps, ended);
      return reply.code(204).send();
    },
  });
}
