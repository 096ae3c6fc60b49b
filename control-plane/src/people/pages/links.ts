// The pages behind one-time links. Opening one spends nothing, since chat and mail programs open links by themselves.
import type { Link, Person } from '@fusegate/prisma';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { html } from 'hono/html';
import * as z from 'zod';
import { nameSchema } from '../../api/shapes.ts';
import type { Deps } from '../../deps.ts';
import { form } from '../../pages/layout.ts';
import { addFormPage, readFields, type FormPage } from '../../pages/routes.ts';
import { PAGES_PATH, pageUrl } from '../../pages/urls.ts';
import { createOperator, deadLink, findLink, resetPassword } from '../accounts.ts';
import { countAttempt } from '../attempts.ts';
import { acceptInvitation, findInvitation } from '../invitations.ts';
import { emailSchema, hashPassword, newPasswordSchema } from '../passwords.ts';
import { findSignedIn } from '../sessions.ts';
import {
  continueAfterPassword,
  emailField,
  nameField,
  newPasswordField,
  providerButtons,
  signedInAs,
} from './parts.ts';

function tokenOf(request: FastifyRequest): string {
  return readFields({ token: z.string().catch('') }, request.query).token;
}

function setupPage(deps: Deps): FormPage {
  async function open(request: FastifyRequest): Promise<Link> {
    const link = await findLink(deps, tokenOf(request));
    if (!link || link.person) throw deadLink();
    return link;
  }
  return {
    async show(request, typed) {
      await open(request);
      return {
        title: 'Welcome to Fusegate',
        lead: "Create the operator's account. It manages every tenant of this installation.",
        content: form('Create account', [nameField(typed.name), emailField(typed.email), newPasswordField('Password')]),
      };
    },
    async submit(request, reply) {
      const link = await open(request);
      const shape = { name: nameSchema, email: emailSchema, password: newPasswordSchema };
      const { password, ...profile } = readFields(shape, request.body);
      const person = await createOperator(deps, link, { ...profile, passwordHash: await hashPassword(password) });
      return continueAfterPassword(deps, reply, { person, next: '/' });
    },
  };
}

function resetPage(deps: Deps): FormPage {
  async function open(request: FastifyRequest): Promise<Link & { person: Person }> {
    const link = await findLink(deps, tokenOf(request));
    if (!link?.person || link.person.disabled) throw deadLink();
    return { ...link, person: link.person };
  }
  return {
    async show(request) {
      const { person } = await open(request);
      return {
        title: 'Choose a new password',
        lead: 'This signs you out everywhere, disconnects your agents and accounts, and unlinks single sign-on.',
        content: form('Save password', [emailField(person.email, html`readonly`), newPasswordField('New password')]),
      };
    },
    async submit(request, reply) {
      const link = await open(request);
      const person = await resetPassword(
        deps,
        link,
        readFields({ password: newPasswordSchema }, request.body).password,
      );
      return continueAfterPassword(deps, reply, { person, next: '/' });
    },
  };
}

function invitationPage(deps: Deps): FormPage {
  const { unscoped } = deps.db;
  return {
    async show(request, typed) {
      const token = tokenOf(request);
      const { tenantId, email, role } = await findInvitation(deps, token);
      const tenant = await unscoped.tenant.findUnique({ where: { id: tenantId } });
      if (!tenant) throw deadLink();
      const next = `${PAGES_PATH}/invitation?token=${token}`;
      const head = {
        title: `Join ${tenant.name}`,
        lead: html`<strong>${email}</strong> is invited, with the role ${role}.`,
      };

      const person = (await findSignedIn(deps, request))?.person;
      if (person) {
        const content =
          person.email === email
            ? form('Accept invitation', [])
            : html`<p>You are signed in with another address. Change accounts to accept.</p>`;
        return { ...head, content, footer: signedInAs(deps, person, next) };
      }
      const policy = await unscoped.signInPolicy.findUnique({ where: { tenantId } });
      const buttons = await providerButtons(deps, next, policy);
      if (policy?.providerId) return { ...head, content: buttons };
      const fields = [emailField(email, html`readonly`), nameField(typed.name), newPasswordField('Password')];
      return {
        ...head,
        content: html`${form('Create account and join', fields)}
        ${
          buttons &&
          html`<p class="or">or</p>
            ${buttons}`
        }`,
        footer: html`Have an account? <a href="${pageUrl(deps, 'sign-in', { next })}">Sign in</a>`,
      };
    },
    async submit(request, reply) {
      const invitation = await findInvitation(deps, tokenOf(request));
      const signedIn = await findSignedIn(deps, request);
      if (signedIn) return acceptInvitation(deps, invitation, signedIn.person).then(() => `${deps.publicUrl}/`);
      const { name, password } = readFields({ name: nameSchema, password: newPasswordSchema }, request.body);
      // A refusal leaves the link unspent, and each try costs a hash.
      await countAttempt(deps, `invitation ${invitation.id}`, 10);
      const account = { name, email: invitation.email, passwordHash: await hashPassword(password) };
      return continueAfterPassword(deps, reply, {
        person: await acceptInvitation(deps, invitation, account),
        next: '/',
      });
    },
  };
}

export function addLinkPages(app: FastifyInstance, deps: Deps): void {
  addFormPage(app, deps, '/setup', setupPage(deps));
  addFormPage(app, deps, '/reset', resetPage(deps));
  addFormPage(app, deps, '/invitation', invitationPage(deps));
}
