import type { Person } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { actorOf, notFound, signInOf } from '../../access/guard.ts';
import { endHandedOut } from '../../access/handed-out.ts';
import { endAccounts, releaseAccounts } from '../../accounts/ending.ts';
import { pageQuery, pageSchema, readPage } from '../../api/paging.ts';
import { idSchema, labelSchema, NO_CONTENT, type Api } from '../../api/shapes.ts';
import { recordAccountChange } from '../../audit/change.ts';
import type { Deps } from '../../deps.ts';
import { createResetLink, createSetupLink, signOutEverywhere } from '../accounts.ts';
import { describePerson, linkSchema, personSchema } from './shapes.ts';

const config = { needs: 'operator' } as const;
const personPath = z.object({ personId: idSchema });

export function addOperatorRoutes(api: Api, deps: Deps): void {
  const { unscoped } = deps.db;
  async function findPerson(id: string): Promise<Person> {
    const person = await unscoped.person.findUnique({ where: { id } });
    if (!person) throw notFound('person');
    return person;
  }

  api.post('/setup-link', {
    config,
    schema: { summary: "Make a link that creates the operator's account", response: { 201: linkSchema } },
    async handler(_request, reply) {
      const url = await createSetupLink(deps);
      if (!url) throw new Fault('conflict', 'The operator has an account. Make a reset link for it instead.');
      return reply.code(201).send({ url });
    },
  });

  api.get('/people', {
    config,
    schema: {
      summary: 'List every account',
      querystring: pageQuery.extend({ email: labelSchema.optional().describe('Part of an address') }),
      response: { 200: pageSchema(personSchema) },
    },
    async handler({ query }) {
      const where = { email: { contains: query.email?.trim().toLowerCase() } };
      const { items, nextCursor } = await readPage(query, where, (page) => unscoped.person.findMany(page));
      return { items: items.map(describePerson), nextCursor };
    },
  });

  api.patch('/people/:personId', {
    config,
    schema: {
      summary: "Disable an account, or make it an operator's",
      params: personPath,
      body: z.strictObject({ disabled: z.boolean(), operator: z.boolean() }).partial(),
      response: { 200: personSchema },
    },
    async handler(request) {
      const { id, operator: wasOperator } = await findPerson(request.params.personId);
      if (signInOf(request)?.person.id === id)
        throw new Fault('conflict', 'Ask another operator to change your account.');
      const actor = actorOf(request);
      const { person, tokenIds, accounts } = await unscoped.$transaction(async (tx) => {
        const person = await tx.person.update({ where: { id }, data: request.body });
        await recordAccountChange(tx, actor, { type: 'person.updated', personId: id, changes: request.body });
        if (request.body.disabled) await signOutEverywhere(tx, actor, id);
        // Any open reset link may be one that they have seen.
        if (wasOperator && (person.disabled || !person.operator)) await tx.link.deleteMany();
        const ending = { actor, where: { personId: id }, reason: 'person_disabled' };
        const accounts = person.disabled ? await endAccounts(tx, ending) : [];
        return { person, accounts, tokenIds: await endHandedOut(deps, tx, actor, id) };
      });
      await Promise.all([id, ...tokenIds].map((each) => deps.notices.announce(each)));
      await releaseAccounts(deps, accounts);
      return describePerson(person);
    },
  });

  api.post('/people/:personId/reset-link', {
    config,
    schema: {
      summary: 'Make a link that sets a new password, once, within an hour',
      params: personPath,
      response: { 201: linkSchema },
    },
    async handler(request, reply) {
      const url = await createResetLink(deps, actorOf(request), await findPerson(request.params.personId));
      return reply.code(201).send({ url });
    },
  });

  api.delete('/people/:personId/totp', {
    config,
    schema: { summary: 'Remove a lost authenticator app', params: personPath, response: NO_CONTENT },
    async handler(request, reply) {
      const { id } = await findPerson(request.params.personId);
      await unscoped.$transaction(async (tx) => {
        await tx.person.update({ where: { id }, data: { totpSecret: null, totpStep: null } });
        await recordAccountChange(tx, actorOf(request), { type: 'person.totp_removed', personId: id });
      });
      return reply.code(204).send();
    },
  });
}
