// The pages on which a person connects an account. Opening a link does nothing until its own person presses the button.
import { connectUrlOf, readProvider } from '@fusegate/platform/accounts';
import { loadTenantPolicy } from '@fusegate/platform/egress';
import type { Role } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { html } from 'hono/html';
import * as z from 'zod';
import { readStanding } from '../access/membership.ts';
import { idSchema } from '../api/shapes.ts';
import type { Deps } from '../deps.ts';
import { form, sendPage, type Page } from '../pages/layout.ts';
import { addFormPage, OPEN, readFields, type FormPage } from '../pages/routes.ts';
import { pageUrl } from '../pages/urls.ts';
import { countAttempt } from '../people/attempts.ts';
import { signedInAs } from '../people/pages/parts.ts';
import { findSignedIn, type SignedIn } from '../people/sessions.ts';
import { checkNow } from '../remote/manage.ts';
import { beginTrip, finishTrip, type Connecting } from './trip.ts';

const MAX_RETURNS = 100;

type Opened = Connecting & { role: Role; serverName: string; tenantName: string; isAccepted: boolean };

/** To a stranger, another tenant's server looks exactly like a missing one. */
async function open({ db, now }: Deps, signedIn: SignedIn, serverId: string): Promise<Opened> {
  const row = await db.unscoped.accountProvider.findUnique({ where: { serverId }, include: { server: true } });
  const standing = row && (await db.asTenant(row.tenantId, (tx) => readStanding(tx, row.tenantId, signedIn)));
  if (!standing) throw new Fault('not_found', 'This server takes no account, or you are not a member of its tenant.');
  if (standing.suspended) throw new Fault('forbidden', 'This tenant is suspended.');
  return {
    signedIn,
    role: standing.role,
    provider: readProvider(row),
    policy: await loadTenantPolicy(db, row.tenantId),
    serverName: row.server.name,
    tenantName: standing.tenantName,
    isAccepted: standing.acceptedUntilMs > now(),
  };
}

function askForConsent({ provider, serverName, tenantName }: Opened): Page {
  const { authorizationUrl, tokenUrl, revocationUrl = tokenUrl, scopes, use } = provider.terms;
  const providerHosts = new Set([authorizationUrl, tokenUrl, revocationUrl].map((url) => new URL(url).host));
  const facts = {
    Provider: [...providerHosts],
    Scopes: scopes,
    'Used at': use.kind === 'hosted' ? use.hosts : [new URL(use.url).host],
  };
  const rows = Object.entries(facts)
    .filter(([, values]) => values.length > 0)
    .map(
      ([label, values]) =>
        html`<div>
          <dt>${label}</dt>
          <dd>${values.join(', ')}</dd>
        </div>`,
    );
  const listing = use.kind === 'remote' && " While you are an admin, it may also be used to read the server's lists.";
  return {
    title: `Connect your ${provider.name} account`,
    lead: html`<strong>${serverName}</strong>, of ${tenantName}, will act as you there when your agents call it.`,
    content: html`<dl>${rows}</dl>
      ${form(`Continue to ${provider.name}`, [html`<input type="hidden" name="provider" value="${provider.id}" />`])}
      <p class="note">You can disconnect it at any time, in the dashboard.${listing}</p>`,
    leadsOffSite: true,
  };
}

function connectPage(deps: Deps): FormPage {
  /** Unless this browser may go on, it gives a page or a URL to see to that. */
  async function admit(request: FastifyRequest): Promise<{ opened: Opened; footer: Page['footer'] } | Page | string> {
    const { serverId, personId } = readFields({ serverId: idSchema, personId: idSchema }, request.params);
    const next = connectUrlOf('', { serverId, personId });
    const signedIn = await findSignedIn(deps, request);
    if (!signedIn) return pageUrl(deps, 'sign-in', { next });
    const footer = signedInAs(deps, signedIn.person, next);
    if (signedIn.person.id !== personId) {
      return {
        title: 'This link is for someone else',
        lead: 'Sign in as the person whose agent gave it, or ask your own agent for a link.',
        footer,
      };
    }
    const opened = await open(deps, signedIn, serverId);
    return opened.isAccepted
      ? { opened, footer }
      : pageUrl(deps, 'sign-in', { next, tenant: opened.provider.tenantId });
  }
  return {
    async show(request) {
      const admitted = await admit(request);
      if (typeof admitted === 'string' || !('opened' in admitted)) return admitted;
      return { ...askForConsent(admitted.opened), footer: admitted.footer };
    },
    async submit(request, reply) {
      const admitted = await admit(request);
      if (typeof admitted === 'string') return admitted;
      if (!('opened' in admitted)) throw new Fault('forbidden', 'Nothing was connected.');
      if (readFields({ provider: z.string() }, request.body).provider !== admitted.opened.provider.id) {
        throw new Fault('conflict', 'An admin has just changed the provider. Check it again.');
      }
      return beginTrip(deps, reply, admitted.opened);
    },
  };
}

export function addAccountPages(app: FastifyInstance, deps: Deps): void {
  const serverIdOf = (request: FastifyRequest): string => readFields({ serverId: idSchema }, request.params).serverId;
  async function openSignedIn(request: FastifyRequest): Promise<Opened> {
    const signedIn = await findSignedIn(deps, request);
    if (!signedIn) throw new Fault('forbidden', 'You are not signed in to Fusegate in this browser. Start again.');
    return open(deps, signedIn, serverIdOf(request));
  }
  addFormPage(app, deps, '/accounts/connect/:serverId/:personId', connectPage(deps));

  app.get('/accounts/callback/:serverId', OPEN, async (request, reply) => {
    const opened = await openSignedIn(request);
    const {
      tenantId,
      serverId,
      terms: { use },
    } = opened.provider;
    const personId = opened.signedIn.person.id;
    await countAttempt(deps, `account of ${personId}`, MAX_RETURNS);
    try {
      await finishTrip(deps, reply, opened);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      const content = html`<a class="button" href="${connectUrlOf(deps.publicUrl, { serverId, personId })}"
        >Try again</a
      >`;
      return sendPage(reply.code(400), { title: 'Not connected', problem: error.message, content });
    }
    const { role, signedIn } = opened;
    if (use.kind === 'remote' && (role === 'admin' || role === 'owner')) {
      const actor = {
        kind: 'member',
        id: personId,
        name: signedIn.person.name,
        tenantId,
        role,
        suspended: false,
      } as const;
      await checkNow(deps, { actor, tenantId, serverId });
    }
    // The code leaves the address bar, and reloading the page spends nothing.
    return reply.redirect(pageUrl(deps, `accounts/connected/${serverId}`), 303);
  });

  app.get('/accounts/connected/:serverId', OPEN, async (request, reply) => {
    const { signedIn, provider, serverName } = await openSignedIn(request);
    const whose = { serverId: provider.serverId, personId: signedIn.person.id };
    if ((await deps.db.unscoped.account.count({ where: whose })) === 0) {
      return reply.redirect(connectUrlOf(deps.publicUrl, whose), 303);
    }
    return sendPage(reply, {
      title: `${provider.name} is connected`,
      lead: html`Go back to your agent, and ask it to try <strong>${serverName}</strong> again.`,
      footer: html`<a href="${deps.publicUrl}/app/account/accounts">See your connected accounts</a>`,
    });
  });
}
