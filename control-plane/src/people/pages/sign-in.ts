import type { SignInPolicy } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { html } from 'hono/html';
import * as z from 'zod';
import type { Deps } from '../../deps.ts';
import { field, form } from '../../pages/layout.ts';
import { addFormPage, OPEN, readFields, type FormPage } from '../../pages/routes.ts';
import { nextSchema, pageUrl } from '../../pages/urls.ts';
import { countAttempt, sourceOf } from '../attempts.ts';
import { admitVouched } from '../identities.ts';
import { checkPassword, emailSchema, typedPasswordSchema } from '../passwords.ts';
import { endSession, findSession, findSignedIn, startSession } from '../sessions.ts';
import { beginTrip, finishTrip } from '../sso.ts';
import { codeSchema, spendCode } from '../totp.ts';
import { continueAfterPassword, emailField, providerButtons } from './parts.ts';

function nextOf(request: FastifyRequest): string {
  return readFields({ next: nextSchema }, request.query).next;
}

/** The `tenant` in a query only shapes what is offered. Its policy is enforced when the sign-in is used. */
async function policyOf({ db }: Deps, request: FastifyRequest): Promise<SignInPolicy | null> {
  const { tenant: tenantId } = readFields({ tenant: z.uuid().optional().catch(undefined) }, request.query);
  return tenantId ? db.unscoped.signInPolicy.findUnique({ where: { tenantId } }) : null;
}

function passwordPage(deps: Deps): FormPage {
  return {
    async show(request, typed) {
      const policy = await policyOf(deps, request);
      const buttons = await providerButtons(deps, nextOf(request), policy);
      if (policy?.providerId) return { title: 'Sign in', lead: 'This team uses single sign-on.', content: buttons };
      const password = field({
        label: 'Password',
        name: 'password',
        type: 'password',
        autocomplete: 'current-password',
      });
      return {
        title: 'Sign in',
        ...(policy?.maxAgeSeconds && { lead: 'This team asks for a recent sign-in.' }),
        content: html`${form('Sign in', [emailField(typed.email, html`autofocus`), password])}
        ${
          buttons &&
          html`<p class="or">or</p>
            ${buttons}`
        }`,
        footer: html`Lost your password? Ask the operator for a reset link.`,
      };
    },
    async submit(request, reply) {
      const typed = readFields({ email: emailSchema, password: typedPasswordSchema }, request.body);
      const person = await checkPassword(deps, request, typed);
      return continueAfterPassword(deps, reply, { person, next: nextOf(request) });
    },
  };
}

function codePage(deps: Deps): FormPage {
  return {
    async show(request) {
      const signInUrl = pageUrl(deps, 'sign-in', { next: nextOf(request) });
      if (!(await findSession(deps, request, { awaitsCode: true }))) return signInUrl;
      const extra = html`class="code" inputmode="numeric" autofocus`;
      return {
        title: 'Two-step verification',
        lead: 'Enter the six-digit code from your authenticator app.',
        content: form('Continue', [field({ label: 'Code', name: 'code', autocomplete: 'one-time-code', extra })]),
        footer: html`Lost your device? Ask the operator, or <a href="${signInUrl}">go back</a>.`,
      };
    },
    async submit(request, reply) {
      const session = await findSession(deps, request, { awaitsCode: true });
      if (!session) return pageUrl(deps, 'sign-in', { next: nextOf(request) });
      await spendCode(deps, request, session.person, readFields({ code: codeSchema }, request.body).code);
      await startSession(deps, reply, { person: session.person });
      return deps.publicUrl + nextOf(request);
    },
  };
}

function addSingleSignOn(app: FastifyInstance, deps: Deps): void {
  app.get('/sso/:providerId', OPEN, async (request, reply) => {
    const { providerId } = readFields({ providerId: z.uuid() }, request.params);
    await countAttempt(deps, `sso from ${sourceOf(request)}`, 1000);
    const asked = { providerId, next: nextOf(request), maxAgeSeconds: (await policyOf(deps, request))?.maxAgeSeconds };
    return reply.redirect(await beginTrip(deps, reply, asked), 303);
  });

  app.get('/sso/callback/*', OPEN, async (request, reply) => {
    await countAttempt(deps, `sso from ${sourceOf(request)}`, 1000);
    const vouched = await finishTrip(deps, reply);
    const { linkTo, next } = vouched.trip;
    const linker = linkTo ? await findSignedIn(deps, request) : undefined;
    if (linkTo !== linker?.person.id) {
      throw new Fault('forbidden', 'You signed out while linking this provider. Sign in and start again.');
    }
    // The provider's own session may be weeks old.
    const signedInAt = new Date(Math.min(deps.now(), (vouched.claims.auth_time ?? Infinity) * 1000));
    await startSession(deps, reply, {
      person: await admitVouched(deps, vouched, linker),
      providerId: vouched.provider.id,
      signedInAt,
    });
    return reply.redirect(deps.publicUrl + next, 303);
  });
}

export function addSignInPages(app: FastifyInstance, deps: Deps): void {
  addFormPage(app, deps, '/sign-in', passwordPage(deps));
  addFormPage(app, deps, '/code', codePage(deps));
  addSingleSignOn(app, deps);
  app.post('/sign-out', OPEN, async (request, reply) => {
    await endSession(deps, reply);
    return reply.redirect(pageUrl(deps, 'sign-in', { next: nextOf(request) }), 303);
  });
}
