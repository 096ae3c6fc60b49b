import * as z from 'zod';
import { notFound, personOf, serverScopeOf } from '../../access/guard.ts';
import { pageQuery, pageSchema, readPage } from '../../api/paging.ts';
import { idSchema, NO_CONTENT, serverPath, type Api } from '../../api/shapes.ts';
import { asAuthor, type Author } from '../../audit/change.ts';
import type { Deps } from '../../deps.ts';
import { endAccounts, releaseAccounts } from '../ending.ts';
import { addAccountProviderRoutes } from './provider.ts';
import { accountSchema } from './shapes.ts';

const accountPath = z.object({ accountId: idSchema });
const accountsSchema = pageSchema(accountSchema);

type Whose = { personId: string } | { serverId: string };

async function list(
  { db }: Deps,
  query: z.infer<typeof pageQuery>,
  whose: Whose,
): Promise<z.output<typeof accountsSchema>> {
  const include = { member: { select: { person: true } }, provider: { select: { name: true, server: true } } };
  const { items, nextCursor } = await readPage(query, whose, (page) =>
    db.unscoped.account.findMany({ ...page, include, omit: { tokens: true } }),
  );
  return {
    items: items.map(({ member, provider, ...account }) => ({
      ...account,
      person: member.person,
      server: provider.server,
      providerName: provider.name,
    })),
    nextCursor,
  };
}

async function disconnect(deps: Deps, actor: Author, where: Whose & { id: string }): Promise<void> {
  const ended = await deps.db.unscoped.$transaction((tx) => endAccounts(tx, { actor, where, reason: 'revoked' }));
  if (ended.length === 0) throw notFound('account');
  await releaseAccounts(deps, ended);
}

export function addAccountRoutes(api: Api, deps: Deps): void {
  const listing = { querystring: pageQuery, response: { 200: accountsSchema } };
  addAccountProviderRoutes(api, deps);

  api.get('/me/accounts', {
    config: { needs: 'person' },
    schema: { summary: 'List the accounts that you have connected to servers', ...listing },
    handler: (request) => list(deps, request.query, { personId: personOf(request).person.id }),
  });

  api.delete('/me/accounts/:accountId', {
    config: { needs: 'person' },
    schema: { summary: 'Disconnect one of your accounts', params: accountPath, response: NO_CONTENT },
    async handler(request, reply) {
      const { person } = personOf(request);
      await disconnect(deps, asAuthor(person), { id: request.params.accountId, personId: person.id });
      return reply.code(204).send();
    },
  });

  api.get('/servers/:serverId/accounts', {
    config: { needs: 'viewer' },
    schema: { summary: 'List the accounts that people have connected to a server', params: serverPath, ...listing },
    handler: (request) => list(deps, request.query, { serverId: serverScopeOf(request).serverId }),
  });

  api.delete('/servers/:serverId/accounts/:accountId', {
    config: { needs: 'admin' },
    schema: {
      summary: "Disconnect someone's account",
      params: serverPath.extend(accountPath.shape),
      response: NO_CONTENT,
    },
    async handler(request, reply) {
      const { actor, serverId } = serverScopeOf(request);
      await disconnect(deps, actor, { id: request.params.accountId, serverId });
      return reply.code(204).send();
    },
  });
}
