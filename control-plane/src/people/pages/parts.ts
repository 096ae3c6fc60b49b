import type { Person, SignInPolicy } from '@fusegate/prisma';
import type { FastifyReply } from 'fastify';
import { html } from 'hono/html';
import type { Deps } from '../../deps.ts';
import { field, type Html } from '../../pages/layout.ts';
import { pageUrl } from '../../pages/urls.ts';
import { MIN_PASSWORD_CHARS } from '../passwords.ts';
import { startSession } from '../sessions.ts';

export function emailField(value: string | undefined, extra?: Html): Html {
  return field({ label: 'E-mail', name: 'email', type: 'email', autocomplete: 'username', value, extra });
}

export function nameField(value: string | undefined): Html {
  return field({ label: 'Your name', name: 'name', autocomplete: 'name', value, extra: html`maxlength="100"` });
}

export function newPasswordField(label: string): Html {
  return field({
    label,
    name: 'password',
    type: 'password',
    autocomplete: 'new-password',
    hint: `At least ${MIN_PASSWORD_CHARS} characters.`,
    extra: html`minlength="${MIN_PASSWORD_CHARS}"`,
  });
}

/** One button for each provider, or for the one that a tenant requires. Nothing where there are none. */
export async function providerButtons(
  deps: Deps,
  next: string,
  policy: SignInPolicy | null,
): Promise<Html | undefined> {
  const where = { id: policy?.providerId ?? undefined };
  const query = { next, tenant: policy?.tenantId };
  const providers = await deps.db.unscoped.identityProvider.findMany({ where, orderBy: { name: 'asc' } });
  const buttons = providers.map(
    ({ id, name }) => html`<a class="button" href="${pageUrl(deps, `sso/${id}`, query)}">Continue with ${name}</a>`,
  );
  return buttons.length > 0 ? html`<div class="choices">${buttons}</div>` : undefined;
}

export function signedInAs(deps: Deps, person: Person, next: string): Html {
  return html`<form method="post" action="${pageUrl(deps, 'sign-out', { next })}">
    Signed in as ${person.email}. <button class="link">Use another account</button>
  </form>`;
}

/** Resolves with where to go: to `next`, or first to the page that asks for a code. */
export async function continueAfterPassword(
  deps: Deps,
  reply: FastifyReply,
  { person, next }: { person: Person; next: string },
): Promise<string> {
  const awaitsCode = person.totpStep !== null;
  await startSession(deps, reply, { person, awaitsCode });
  return awaitsCode ? pageUrl(deps, 'code', { next }) : deps.publicUrl + next;
}
