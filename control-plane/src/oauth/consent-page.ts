import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { html } from 'hono/html';
import type { Interaction, Provider } from 'oidc-provider';
import * as z from 'zod';
import type { Deps } from '../deps.ts';
import type { Html, Page } from '../pages/layout.ts';
import { readFields, type FormPage } from '../pages/routes.ts';
import { pageUrl } from '../pages/urls.ts';
import { signedInAs } from '../people/pages/parts.ts';
import { findSignedIn } from '../people/sessions.ts';
import { readAudience, SCOPE } from './audience.ts';
import { nameOfClient } from './clients.ts';
import { connect, judge, type ConsentRequest, type Verdict } from './consent.ts';
import { wasBegunHere } from './own-browser.ts';

const MAX_PATTERNS_SHOWN = 12;
const paramsSchema = z.object({ client_id: z.string(), resource: z.string(), redirect_uri: z.string().optional() });

function row(term: string, value: Html | Html[] | string): Html {
  return html`<div>
    <dt>${term}</dt>
    <dd>${value}</dd>
  </div>`;
}

function describeTools({ grants }: Extract<Verdict, { kind: 'server' }>): Html | string {
  const isAll = (readOnly: boolean): boolean =>
    grants.some((grant) => grant.readOnly === readOnly && grant.tools.includes('*'));
  if (isAll(false)) return 'All tools';
  if (isAll(true) && grants.every(({ readOnly }) => readOnly)) return 'All read-only tools';
  const patterns = [
    ...new Set(grants.flatMap(({ tools, readOnly }) => tools.map((tool) => (readOnly ? `${tool} (read-only)` : tool)))),
  ];
  const more = patterns.length - MAX_PATTERNS_SHOWN;
  return html`${patterns.slice(0, MAX_PATTERNS_SHOWN).map((pattern) => html`<code>${pattern}</code> `)}${more > 0 && `and ${more} more`}`;
}

/** A name is the client's own claim. Where the code goes is what a person can check. */
function describeDestination(redirectUri: string | undefined): string {
  if (!redirectUri) return 'The device whose code you entered';
  const { protocol, host, hostname } = new URL(redirectUri);
  if (protocol === 'https:') return host;
  return `An app on this computer (${protocol === 'http:' ? hostname : `${protocol}//`})`;
}

function describe(
  request: ConsentRequest,
  verdict: Exclude<Verdict, { kind: 'sign-in-again' }>,
  redirectUri: string | undefined,
): Page {
  const { clientId, clientName, signedIn } = request;
  const cancel = html`<button name="decision" value="deny">Cancel</button>`;
  if (verdict.kind === 'no-access') {
    return {
      title: 'You do not have access',
      lead: html`Ask an admin of this server to put <strong>${signedIn.person.email}</strong> on its access list, then
        reload this page.`,
      content: html`<form method="post">${cancel}</form>`,
    };
  }
  const what =
    verdict.kind === 'server'
      ? [row('Server', `${verdict.serverName}, of ${verdict.tenantName}`), row('Tools', describeTools(verdict))]
      : [
          row(
            'Manages',
            signedIn.person.operator ? 'Every tenant, as the operator' : 'Your tenants, as far as your roles allow',
          ),
        ];
  const publisher = URL.parse(clientId)?.host;
  const caution = redirectUri
    ? 'you have just asked this app to connect'
    : 'the code came from your own device. If someone sent it to you, cancel';
  return {
    title: `Connect ${clientName}?`,
    lead: 'It will act as you, until you disconnect it or the connection expires.',
    content: html`<dl>
        ${what} ${publisher && row('App from', publisher)} ${row('Goes to', describeDestination(redirectUri))}
      </dl>
      <p class="note">An app chooses its own name. Allow this only if ${caution}.</p>
      <form method="post" class="pair">
        <input type="hidden" name="person" value="${signedIn.person.id}" />
        ${cancel}<button class="primary" name="decision" value="allow">Allow</button>
      </form>`,
  };
}

export function consentPage(deps: Deps, getProvider: () => Promise<Provider>): FormPage {
  /** Only the browser that began a request can answer it. */
  async function open(reply: FastifyReply): Promise<{
    provider: Provider;
    interaction: Interaction;
    params: z.infer<typeof paramsSchema>;
    asked: Omit<ConsentRequest, 'signedIn'>;
  }> {
    const provider = await getProvider();
    const expired = (cause?: unknown): Fault =>
      new Fault('not_found', 'This request has expired or is finished. Start again from the app.', { cause });
    const interaction = await provider.interactionDetails(reply.request.raw, reply.raw).catch((error: Error) => {
      throw error.name === 'SessionNotFound' ? expired(error) : error;
    });
    if (!wasBegunHere(deps, reply.request, interaction.uid)) throw expired();
    const params = paramsSchema.parse(interaction.params);
    const client = await provider.Client.find(params.client_id);
    const audience = readAudience(deps, params.resource);
    if (!client || !audience || interaction.result) throw expired();
    return {
      provider,
      interaction,
      params,
      asked: { ...audience, clientId: client.clientId, clientName: nameOfClient(client) },
    };
  }

  return {
    async show(request: FastifyRequest, _typed, reply) {
      const { interaction, params, asked } = await open(reply);
      const next = `/oauth/consent/${interaction.uid}`;
      const signedIn = await findSignedIn(deps, request);
      if (!signedIn) {
        const server = asked.serverId
          ? await deps.db.unscoped.server.findUnique({ where: { id: asked.serverId } })
          : null;
        return pageUrl(deps, 'sign-in', { next, tenant: server?.tenantId });
      }
      const verdict = await deps.db.unscoped.$transaction((tx) => judge(deps, tx, { ...asked, signedIn }));
      if (verdict.kind === 'sign-in-again') return pageUrl(deps, 'sign-in', { next, tenant: verdict.tenantId });
      const page = describe({ ...asked, signedIn }, verdict, interaction.deviceCode ? undefined : params.redirect_uri);
      return { ...page, footer: signedInAs(deps, signedIn.person, next), leadsOffSite: true };
    },

    async submit(request, reply) {
      const { provider, params, asked } = await open(reply);
      const { decision, person } = readFields(
        { decision: z.enum(['allow', 'deny']), person: z.string().optional() },
        request.body,
      );
      if (decision === 'deny') {
        return provider.interactionResult(request.raw, reply.raw, {
          error: 'access_denied',
          error_description: 'the person declined',
        });
      }
      const signedIn = await findSignedIn(deps, request);
      if (!signedIn || signedIn.person.id !== person)
        throw new Fault('conflict', 'The account has changed. Check this again.');
      const accountId = signedIn.person.id;
      const grant = new provider.Grant({ accountId, clientId: asked.clientId });
      grant.jti = await connect(deps, { ...asked, signedIn });
      grant.addResourceScope(params.resource, SCOPE);
      const result = { login: { accountId, remember: false }, consent: { grantId: await grant.save() } };
      return provider.interactionResult(request.raw, reply.raw, result);
    },
  };
}
