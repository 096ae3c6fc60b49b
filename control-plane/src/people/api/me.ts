import type { Prisma } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyRequest } from 'fastify';
import * as z from 'zod';
import { personOf } from '../../access/guard.ts';
import { listMemberships } from '../../access/membership.ts';
import { ROLES } from '../../access/roles.ts';
import { idSchema, nameSchema, NO_CONTENT, timeSchema, type Api } from '../../api/shapes.ts';
import { asAuthor, recordAccountChange } from '../../audit/change.ts';
import type { Deps } from '../../deps.ts';
import { endConnections } from '../../oauth/connections.ts';
import { nextSchema } from '../../pages/urls.ts';
import { checkPassword, hashPassword, newPasswordSchema, typedPasswordSchema } from '../passwords.ts';
import { endSession, holdSession } from '../sessions.ts';
import { beginTrip } from '../sso.ts';
import { checkCode, codeSchema, createTotp, spendCode } from '../totp.ts';
import { describePerson, personSchema } from './shapes.ts';

const meSchema = personSchema.extend({
  signedInAt: timeSchema,
  providerId: z.uuid().nullable().describe('The provider of this sign-in; null after a password'),
  linkedProviderIds: z.array(z.uuid()),
  memberships: z.array(
    z.object({
      tenantId: z.uuid(),
      tenantName: z.string(),
      role: z.enum(ROLES),
      accepted: z
        .boolean()
        .describe('If false, send the browser to /api/v1/auth/sign-in?tenant={tenantId}&next={path}'),
    }),
  ),
});

/** A borrowed browser is not enough to change how an account signs in. */
async function confirmPassword(deps: Deps, request: FastifyRequest, password: string): Promise<void> {
  const { login } = personOf(request).person;
  if (!login) throw new Fault('conflict', 'You sign in through a provider. Change your settings there.');
  await checkPassword(deps, request, { email: login, password });
}

function changeMe(
  { db }: Deps,
  request: FastifyRequest,
  change: { type: string; data: Prisma.PersonUpdateInput; endsOtherSessions?: true },
): Promise<void> {
  const { person, sessionDigest } = personOf(request);
  return db.unscoped.$transaction(async (tx) => {
    await holdSession(tx, personOf(request));
    await tx.person.update({ where: { id: person.id }, data: change.data });
    if (change.endsOtherSessions) {
      await tx.session.deleteMany({ where: { personId: person.id, digest: { not: sessionDigest } } });
      // A signed-in CLI can do as much as a browser.
      const where = { personId: person.id, serverId: null };
      await endConnections(tx, { actor: asAuthor(person), where, reason: 'account_changed' });
    }
    await recordAccountChange(tx, asAuthor(person), { type: change.type, personId: person.id });
  });
}

function addTotpRoutes(api: Api, deps: Deps): void {
  api.post('/me/totp', {
    config: { needs: 'browser' },
    schema: {
      summary: 'Begin to set up an authenticator app',
      body: z.strictObject({ password: typedPasswordSchema }),
      response: { 201: z.object({ secret: z.string(), uri: z.string().describe('To show as a QR code') }) },
    },
    async handler(request, reply) {
      const { person } = personOf(request);
      await confirmPassword(deps, request, request.body.password);
      if (person.totpStep !== null) throw new Fault('conflict', 'You have an authenticator app. Remove it first.');
      const { ciphertext, ...shown } = createTotp(deps, person);
      await changeMe(deps, request, { type: 'person.totp_begun', data: { totpSecret: ciphertext } });
      return reply.code(201).send(shown);
    },
  });

  api.post('/me/totp/confirm', {
    config: { needs: 'browser' },
    schema: {
      summary: "Turn two-step verification on with the app's first code",
      body: z.strictObject({ code: codeSchema }),
      response: NO_CONTENT,
    },
    async handler(request, reply) {
      const totpStep = await checkCode(deps, request, personOf(request).person, request.body.code);
      await changeMe(deps, request, { type: 'person.totp_enabled', data: { totpStep }, endsOtherSessions: true });
      return reply.code(204).send();
    },
  });

  api.post('/me/totp/remove', {
    config: { needs: 'browser' },
    schema: {
      summary: 'Turn two-step verification off',
      body: z.strictObject({ password: typedPasswordSchema, code: codeSchema }),
      response: NO_CONTENT,
    },
    async handler(request, reply) {
      await confirmPassword(deps, request, request.body.password);
      await spendCode(deps, request, personOf(request).person, request.body.code);
      await changeMe(deps, request, { type: 'person.totp_removed', data: { totpSecret: null, totpStep: null } });
      return reply.code(204).send();
    },
  });
}

export function addMeRoutes(api: Api, deps: Deps): void {
  api.get('/me', {
    config: { needs: 'person' },
    schema: { summary: 'The person who is signed in, and their tenants', response: { 200: meSchema } },
    async handler(request) {
      const signedIn = personOf(request);
      const { person, signedInAt, providerId } = signedIn;
      const identities = await deps.db.unscoped.identity.findMany({ where: { personId: person.id } });
      const linkedProviderIds = identities.map((identity) => identity.providerId);
      const memberships = await listMemberships(deps, signedIn);
      return { ...describePerson(person), signedInAt, providerId, linkedProviderIds, memberships };
    },
  });

  api.patch('/me', {
    config: { needs: 'browser' },
    schema: { summary: 'Change your name', body: z.strictObject({ name: nameSchema }), response: NO_CONTENT },
    async handler(request, reply) {
      await changeMe(deps, request, { type: 'person.renamed', data: request.body });
      await deps.notices.announce(personOf(request).person.id);
      return reply.code(204).send();
    },
  });

  api.delete('/me/session', {
    config: { needs: 'browser' },
    schema: { summary: 'Sign out', response: NO_CONTENT },
    async handler(_request, reply) {
      await endSession(deps, reply);
      return reply.code(204).send();
    },
  });

  api.put('/me/password', {
    config: { needs: 'browser' },
    schema: {
      summary: 'Change your password, and sign out your other browsers and the CLI',
      body: z.strictObject({ password: typedPasswordSchema, newPassword: newPasswordSchema }),
      response: NO_CONTENT,
    },
    async handler(request, reply) {
      await confirmPassword(deps, request, request.body.password);
      const data = { passwordHash: await hashPassword(request.body.newPassword), links: { deleteMany: {} } };
      await changeMe(deps, request, { type: 'person.password_changed', data, endsOtherSessions: true });
      return reply.code(204).send();
    },
  });

  api.post('/me/providers', {
    config: { needs: 'browser' },
    schema: {
      summary: 'Begin to link an identity provider to your account',
      body: z.strictObject({ providerId: idSchema, password: typedPasswordSchema, next: z.string().optional() }),
      response: { 200: z.object({ url: z.string().describe('Send this browser there') }) },
    },
    async handler(request, reply) {
      const { providerId, password, next } = request.body;
      await confirmPassword(deps, request, password);
      const linkTo = personOf(request).person.id;
      return { url: await beginTrip(deps, reply, { providerId, next: nextSchema.parse(next), linkTo }) };
    },
  });

  addTotpRoutes(api, deps);
}
