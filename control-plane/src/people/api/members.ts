import type { Member, Person } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { notFound, tenantScopeOf } from '../../access/guard.ts';
import { ROLES } from '../../access/roles.ts';
import { pageQuery, pageSchema, readPage } from '../../api/paging.ts';
import { idSchema, NO_CONTENT, tenantPath, timeSchema, type Api } from '../../api/shapes.ts';
import type { Deps } from '../../deps.ts';
import { invite, withdrawInvitation } from '../invitations.ts';
import { addMember, changeMember } from '../members.ts';
import { emailSchema } from '../passwords.ts';
import { describePerson, linkSchema, personSchema } from './shapes.ts';

const role = z.enum(ROLES);
const memberPath = tenantPath.extend({ personId: idSchema });
const memberSchema = z.object({ role, createdAt: timeSchema, person: personSchema.omit({ createdAt: true }) });
const invitationSchema = z.object({
  id: z.uuid(),
  email: z.string(),
  role,
  expiresAt: timeSchema,
  createdAt: timeSchema,
});

function describeMember(member: Member & { person: Person }): z.output<typeof memberSchema> {
  return { ...member, person: describePerson(member.person) };
}

export function addMemberRoutes(api: Api, deps: Deps): void {
  const { unscoped } = deps.db;
  const readMember = (tenantId: string, personId: string): Promise<z.output<typeof memberSchema>> =>
    unscoped.member.findFirstOrThrow({ where: { tenantId, personId }, include: { person: true } }).then(describeMember);

  api.get('/tenants/:tenantId/members', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'List members',
      params: tenantPath,
      querystring: pageQuery,
      response: { 200: pageSchema(memberSchema) },
    },
    async handler(request) {
      const { items, nextCursor } = await readPage(
        request.query,
        { tenantId: tenantScopeOf(request).tenantId },
        (page) => unscoped.member.findMany({ ...page, include: { person: true } }),
      );
      return { items: items.map(describeMember), nextCursor };
    },
  });

  api.post('/tenants/:tenantId/members', {
    config: { needs: 'operator' },
    schema: {
      summary: 'Add a person with no invitation',
      params: tenantPath,
      body: z.strictObject({ personId: idSchema, role }),
      response: { 201: memberSchema },
    },
    async handler(request, reply) {
      const scope = tenantScopeOf(request);
      const person = await unscoped.person.findUnique({ where: { id: request.body.personId } });
      if (!person) throw notFound('person');
      const isNew = await unscoped.$transaction((tx) =>
        addMember(tx, scope, { person, role: request.body.role, via: 'operator' }),
      );
      if (!isNew) throw new Fault('conflict', 'This person is a member already. Change their role instead.');
      return reply.code(201).send(await readMember(scope.tenantId, person.id));
    },
  });

  api.patch('/tenants/:tenantId/members/:personId', {
    config: { needs: 'admin' },
    schema: {
      summary: "Change a member's role",
      params: memberPath,
      body: z.strictObject({ role }),
      response: { 200: memberSchema },
    },
    async handler(request) {
      const scope = tenantScopeOf(request);
      await changeMember(deps, scope, { personId: request.params.personId, role: request.body.role });
      return readMember(scope.tenantId, request.params.personId);
    },
  });

  api.delete('/tenants/:tenantId/members/:personId', {
    config: { needs: 'user' },
    schema: { summary: 'Leave or, as an admin, remove a member', params: memberPath, response: NO_CONTENT },
    async handler(request, reply) {
      await changeMember(deps, tenantScopeOf(request), { personId: request.params.personId, role: null });
      return reply.code(204).send();
    },
  });
}

export function addInvitationRoutes(api: Api, deps: Deps): void {
  api.post('/tenants/:tenantId/invitations', {
    config: { needs: 'admin' },
    schema: {
      summary: 'Make a link that admits one person, once, within seven days',
      params: tenantPath,
      body: z.strictObject({ email: emailSchema, role }),
      response: { 201: invitationSchema.extend(linkSchema.shape) },
    },
    handler: async (request, reply) => reply.code(201).send(await invite(deps, tenantScopeOf(request), request.body)),
  });

  api.get('/tenants/:tenantId/invitations', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'List invitations that are not yet accepted',
      params: tenantPath,
      querystring: pageQuery,
      response: { 200: pageSchema(invitationSchema) },
    },
    handler(request) {
      const { tenantId } = tenantScopeOf(request);
      return readPage(request.query, { tenantId }, (page) =>
        deps.db.asTenant(tenantId, (tx) => tx.invitation.findMany(page)),
      );
    },
  });

  api.delete('/tenants/:tenantId/invitations/:invitationId', {
    config: { needs: 'admin' },
    schema: {
      summary: 'Withdraw an invitation',
      params: tenantPath.extend({ invitationId: idSchema }),
      response: NO_CONTENT,
    },
    async handler(request, reply) {
      await withdrawInvitation(deps, tenantScopeOf(request), request.params.invitationId);
      return reply.code(204).send();
    },
  });
}
