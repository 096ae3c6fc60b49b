import type { Database } from '@fusegate/prisma';
import type { Offer, OfferKind } from '../catalog.ts';
import type { Agent } from '../auth/agent.ts';
import type { Server } from '../directory/servers.ts';
import { offeredNow } from '../fsm-states.ts';
import { listOwnTools, ownNames } from '../search/own-tools.ts';
import { invalidParams } from './asks.ts';
import { replyWithFailure, type Reply } from './errors.ts';
import type { McpRequest } from './parse.ts';
import { replyWithFields } from './results.ts';

/** Large, since some clients never ask for a second page. */
export const PAGE_ITEMS = 1000;

export const LISTS = new Map<string, { kind: OfferKind; field: string }>([
  ['tools/list', { kind: 'tool', field: 'tools' }],
  ['prompts/list', { kind: 'prompt', field: 'prompts' }],
  ['resources/list', { kind: 'resource', field: 'resources' }],
  ['resources/templates/list', { kind: 'template', field: 'resourceTemplates' }],
]);

export function mayUse(agent: Agent, server: Server, offer: Offer): boolean {
  return agent.mayCall(offer) && !server.whyClosed(agent.principal.id, offer);
}

/** What the principal could call just now. */
export async function callableOffers(db: Database, agent: Agent, server: Server, kind: OfferKind): Promise<Offer[]> {
  const offers = server.catalog.lists[kind].filter((offer) => mayUse(agent, server, offer));
  return await offeredNow(db, { server, principalId: agent.principal.id }, offers);
}

/** What the principal's list holds. */
export async function visibleOffers(db: Database, agent: Agent, server: Server, kind: OfferKind): Promise<Offer[]> {
  const callable = await callableOffers(db, agent, server, kind);
  if (kind !== 'tool' || !server.toolSearch) return callable;
  const usable = server.catalog.lists.tool.filter((offer) => mayUse(agent, server, offer));
  return [...listOwnTools(ownNames(agent, server), usable), ...callable.filter(server.toolSearch.isPinned)];
}

/** A cursor is the name of the last item that was sent. */
export function replyWithPage(request: McpRequest, server: Server, field: string, offers: Offer[]): Reply {
  const { cursor } = request.params;
  const start = cursor ? offers.findIndex(({ name }) => name === cursor) + 1 : 0;
  if (cursor && start === 0) {
    return replyWithFailure(
      request.id,
      invalidParams('This cursor is unknown or out of date. List again without one.'),
    );
  }
  const page = offers.slice(start, start + PAGE_ITEMS);
  const next = start + PAGE_ITEMS < offers.length ? `,"nextCursor":${JSON.stringify(page.at(-1)?.name)}` : '';
  return replyWithFields(request, server, `"${field}":[${page.map(({ json }) => json).join(',')}]${next}`);
}
