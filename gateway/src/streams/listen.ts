// The long-lived stream of changes: `subscriptions/listen`, or a 2025 client's GET. A client hears only of what it may use.
import { hash } from 'node:crypto';
import type { Shelf } from '@fusegate/platform';
import type { Database } from '@fusegate/prisma';
import type { Fault } from '@fusegate/sdk/contracts';
import { SUBSCRIPTION_ID_META_KEY } from '@modelcontextprotocol/server';
import * as z from 'zod';
import type { OfferKind } from '../catalog.ts';
import { invalidParams, uriSchema } from '../protocol/asks.ts';
import { replyWithFailure, replyWithFault, type Reply } from '../protocol/errors.ts';
import { mayUse, visibleOffers } from '../protocol/lists.ts';
import type { McpRequest } from '../protocol/parse.ts';
import { MAX_SUBSCRIPTIONS, readPreferences } from '../protocol/preferences.ts';
import { clientKey } from '../protocol/session.ts';
import { deliverLog } from '../remote/logs.ts';
import { resolveUri } from '../resolve.ts';
import type { Visit } from '../visit.ts';
import type { Relayed, Watch, Watcher } from './watch.ts';

const filterSchema = z
  .object({
    toolsListChanged: z.boolean(),
    promptsListChanged: z.boolean(),
    resourcesListChanged: z.boolean(),
    resourceSubscriptions: z.array(uriSchema).max(MAX_SUBSCRIPTIONS),
  })
  .partial();

type Filter = z.infer<typeof filterSchema>;

const FAMILIES: [name: 'tools' | 'prompts' | 'resources', kinds: OfferKind[]][] = [
  ['tools', ['tool']],
  ['prompts', ['prompt']],
  ['resources', ['resource', 'template']],
];

export interface ListenDeps {
  db: Database;
  shelf: Shelf;
  watch: Watch;
}

class Listener implements Watcher {
  isWaiting = false;
  ticks = 0;
  readonly visit: Visit;
  readonly #deps: ListenDeps;
  /** Absent for a 2025 client. */
  readonly #request: McpRequest | undefined;
  readonly #filter: Filter;
  readonly #client: string;
  /** A digest of each list, as the client last could have seen it. */
  readonly #seen = new Map<string, string>();

  constructor(deps: ListenDeps, visit: Visit, request: McpRequest | undefined, filter: Filter) {
    this.visit = visit;
    this.#deps = deps;
    this.#request = request;
    this.#filter = filter;
    this.#client = clientKey(visit.agent, visit.session);
  }

  async open(): Promise<Fault | undefined> {
    const { watch } = this.#deps;
    const { exchange } = this.visit;
    await this.#compareLists();
    const fault = watch.startWaiting(this);
    if (fault) return fault;
    exchange.onClose(watch.add(this));
    if (this.#request) this.#notify('notifications/subscriptions/acknowledged', { notifications: this.#filter });
    else exchange.keepAlive();
    return undefined;
  }

  onChecked(): void {
    this.#deps.watch.addChore(this.visit.server.tenantId, this.#compareLists);
  }

  onRelayed(message: Relayed): void {
    const { agent, exchange } = this.visit;
    if (message.kind === 'moved' && message.principalId === agent.principal.id) this.onChecked();
    else if (message.kind === 'ended' && message.client === this.#client) exchange.finish({ status: 200 });
    else if (message.kind === 'logged' && !this.#request) deliverLog(this.#deps, this.visit, message);
  }

  async onUpdated(updated: Set<string>): Promise<void> {
    const uris = this.#request
      ? this.#filter.resourceSubscriptions
      : (await readPreferences(this.#deps.shelf, this.visit)).uris;
    const { agent, server } = this.visit;
    for (const uri of new Set(uris)) {
      const offer = updated.has(uri) && resolveUri(server, uri)?.offer;
      if (offer && mayUse(agent, server, offer)) this.#notify('notifications/resources/updated', { uri });
    }
  }

  end(fault: Fault): void {
    const id = this.#request?.id;
    const result = { resultType: 'complete', _meta: { [SUBSCRIPTION_ID_META_KEY]: id } };
    if (id !== undefined && fault.code === 'unavailable') this.visit.exchange.push({ id, result });
    this.visit.exchange.finish(
      id === undefined || fault.code === 'unavailable' ? { status: 200 } : replyWithFault(id, fault),
    );
  }

  #notify(method: string, params: object = {}): void {
    const _meta = this.#request && { [SUBSCRIPTION_ID_META_KEY]: this.#request.id };
    this.visit.exchange.push({ method, params: { ...params, _meta } });
  }

  readonly #compareLists = async (): Promise<void> => {
    const { agent, server } = this.visit;
    for (const [family, kinds] of FAMILIES) {
      if (!this.#filter[`${family}ListChanged`]) continue;
      const lists = await Promise.all(kinds.map((kind) => visibleOffers(this.#deps.db, agent, server, kind)));
      const digest = hash(
        'sha256',
        lists
          .flat()
          .map((offer) => offer.digest)
          .join(),
      );
      if ((this.#seen.get(family) ?? digest) !== digest) this.#notify(`notifications/${family}/list_changed`);
      this.#seen.set(family, digest);
    }
  };
}

/** Resolves with nothing once the stream is open. */
export async function listen(deps: ListenDeps, visit: Visit, request: McpRequest): Promise<Reply | undefined> {
  const { data: filter } = filterSchema.safeParse(request.params.notifications);
  if (!filter || !visit.exchange.canStream) {
    const message = `Accept text/event-stream, and send "notifications" with at most ${MAX_SUBSCRIPTIONS} resources.`;
    return replyWithFailure(request.id, invalidParams(message));
  }
  const fault = await new Listener(deps, visit, request, filter).open();
  return fault && replyWithFault(request.id, fault);
}

/** Whether the stream was opened. */
export async function listenInSession(deps: ListenDeps, visit: Visit): Promise<boolean> {
  if (!visit.session || !visit.exchange.canStream) return false;
  const filter = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };
  return !(await new Listener(deps, visit, undefined, filter).open());
}
