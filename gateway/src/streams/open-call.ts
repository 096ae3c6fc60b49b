import { randomUUID } from 'node:crypto';
import type { Shelf } from '@fusegate/platform';
import { Fault, LOG_SEVERITIES, type CallNotice, type InputRequired } from '@fusegate/sdk/contracts';
import { LOG_LEVEL_META_KEY } from '@modelcontextprotocol/server';
import { isRequestId, type McpRequest } from '../protocol/parse.ts';
import { readPreferences, toSeverity } from '../protocol/preferences.ts';
import { INPUT_WAIT_MS } from '../protocol/request-state.ts';
import { clientKey } from '../protocol/session.ts';
import { mayUse } from '../protocol/lists.ts';
import { resolve, type Ask } from '../resolve.ts';
import { firstStop, isWithdrawn, runnerOf, type Stop } from '../virtual/route.ts';
import type { Visit } from '../visit.ts';
import type { Relayed, Watch, Watcher } from './watch.ts';

export interface OpenCallDeps {
  watch: Watch;
  shelf: Shelf;
}

/** A request that runs code, for as long as its client is waiting: what it is told meanwhile, and what can stop it. */
export class OpenCall implements Watcher {
  isWaiting = false;
  ticks = 0;
  readonly visit: Visit;
  /** Why it was stopped from outside. */
  endedBy: Fault | undefined;
  /** The notices that are still on their way, which must arrive before the answer. */
  delivery: Promise<void> | undefined;
  readonly #deps: OpenCallDeps;
  readonly #request: McpRequest;
  readonly #ask: Ask;
  /** Where it began, if that was on a virtual server. */
  readonly #first: Stop | undefined;
  readonly #aborter = new AbortController();
  #client: string | undefined;
  #hasAsked = false;
  #leastSeverity: Promise<string | undefined> | undefined;
  #onAnswer: ((id: string, result: unknown) => void) | undefined;

  constructor(deps: OpenCallDeps, visit: Visit, request: McpRequest, ask: Ask) {
    this.visit = visit;
    this.#deps = deps;
    this.#request = request;
    this.#ask = ask;
    this.#first = firstStop(visit.server, ask);
  }

  get signal(): AbortSignal {
    return this.#aborter.signal;
  }

  end(fault: Fault): void {
    this.endedBy ??= fault;
    this.#aborter.abort();
  }

  cancel(): void {
    this.end(new Fault('cancelled', 'The client cancelled this call.'));
  }

  onChecked(): void {
    const { agent, server } = this.visit;
    // An offer that a new deployment has dropped finishes on the old code.
    const offer = resolve(server, this.#ask)?.offer;
    const isLost = this.#first && isWithdrawn(this.#first, server, agent.principal.id);
    if (isLost || (offer && !mayUse(agent, server, offer)))
      this.end(new Fault('forbidden', 'Your access to this was withdrawn.'));
  }

  onRelayed(message: Relayed): void {
    const isOurs = (client: string): boolean =>
      client === (this.#client ??= clientKey(this.visit.agent, this.visit.session));
    if (message.kind === 'cancel' && message.requestId === this.#request.id && isOurs(message.client)) this.cancel();
    if (message.kind === 'answer' && this.#onAnswer && isOurs(message.client))
      this.#onAnswer(message.id, message.result);
  }

  readonly onNotice = (notice: CallNotice): void => {
    if (notice.method === 'notifications/resources/updated') {
      const { id: serverId } = runnerOf(this.#first?.server ?? this.visit.server, this.#ask);
      void this.#deps.watch.relay({ kind: 'updated', serverId, uri: notice.params.uri });
    } else this.delivery = (this.delivery ?? Promise.resolve()).then(() => this.#deliver(notice));
  };

  /** Puts a connector's requests to a 2025 client, whose answers may land on any node. Rejects with a Fault. */
  async askClient(requests: InputRequired['inputRequests']): Promise<Record<string, unknown>> {
    const { exchange } = this.visit;
    const refusal = this.endedBy ?? this.#deps.watch.startWaiting(this);
    if (refusal) throw refusal;
    const keys = new Map<string, string>(Object.keys(requests).map((key) => [randomUUID(), key]));
    const answers = new Map<string, unknown>();
    const { promise, resolve: finish, reject } = Promise.withResolvers<void>();
    const timer = setTimeout(
      () => this.end(new Fault('deadline_exceeded', 'The client gave no answer in time.')),
      INPUT_WAIT_MS,
    );
    const onAbort = (): void => reject(this.endedBy);
    this.signal.addEventListener('abort', onAbort);
    if (!this.#hasAsked) exchange.onClose(() => this.cancel());
    this.#hasAsked = true;
    this.#onAnswer = (id, result) => {
      const key = keys.get(id);
      if (key === undefined) return;
      if (result === undefined)
        return this.end(new Fault('cancelled', 'The client could not give the input that this call needs.'));
      if (answers.set(key, result).size === keys.size) finish();
    };
    for (const [id, key] of keys) exchange.push({ id, ...requests[key] });
    try {
      if (keys.size > 0) await promise;
      return Object.fromEntries(answers);
    } finally {
      promise.catch(() => {});
      clearTimeout(timer);
      this.signal.removeEventListener('abort', onAbort);
      this.#onAnswer = undefined;
      this.#deps.watch.stopWaiting(this);
    }
  }

  async #deliver({ method, params }: CallNotice): Promise<void> {
    const { era, meta } = this.#request;
    if ('progress' in params) {
      const { progressToken } = meta;
      if (isRequestId(progressToken)) this.visit.exchange.push({ method, params: { ...params, progressToken } });
    } else if ('level' in params) {
      // A 2025 client's level is looked up only once the call has logged something.
      this.#leastSeverity ??=
        era === 'modern'
          ? Promise.resolve(toSeverity(meta[LOG_LEVEL_META_KEY]))
          : readPreferences(this.#deps.shelf, this.visit).then(
              ({ level }) => level,
              () => undefined,
            );
      const least = toSeverity(await this.#leastSeverity);
      if (least && LOG_SEVERITIES.indexOf(params.level) >= LOG_SEVERITIES.indexOf(least))
        this.visit.exchange.push({ method, params });
    }
  }
}
