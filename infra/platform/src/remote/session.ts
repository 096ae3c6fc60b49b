// One connection of the official client to an outside MCP server, in whichever era that speaks. Its owner must keep it
// to one principal, and treat all that it gives as outside data.
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '@fusegate/sdk/contracts';
import {
  Client,
  INVALID_REQUEST,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type ClientCapabilities,
  type Notification,
  type RequestOptions,
} from '@modelcontextprotocol/client';
import type { Egress } from '../egress/egress.ts';
import type { EgressPolicy } from '../egress/policy.ts';
import { Errand } from './errand.ts';
import { currentErrand } from './fetch.ts';
import type { Address } from './stored.ts';
import { GuardedTransport } from './transport.ts';

const CONNECT_TIMEOUT_MS = 15_000;
/** A session keeps what its handshake gave. */
const MAX_HANDSHAKE_BYTES = 256 * 1024;
/** Some servers send the head of an event stream only with its first event. */
const LISTEN_WAIT_MS = 1000;
const FAREWELL_MS = 5000;
/** Deadlines are for an errand's owner to keep. */
const NEVER_MS = 2 ** 31 - 1;

export interface Upstream extends Address {
  network: EgressPolicy;
  /** Aborts, with a Fault, when its headers may no longer be used. */
  ended?: AbortSignal;
}

interface SessionOptions {
  capabilities: ClientCapabilities;
  /** Given this, the session listens for the upstream's word that one of its lists has changed. */
  onListChanged?: () => void;
  /** For a log message that comes between errands. The address has the latest headers that were sent. */
  onLog?: (notification: Notification, address: Address) => void;
}

/** Quotes nothing that the upstream sent. */
function explain(error: unknown): Fault {
  if (error instanceof Fault) return error;
  if (error instanceof SdkHttpError) {
    const advice = [401, 403].includes(error.status) ? ' It does not accept the credentials that were sent.' : '';
    return new Fault('egress_failed', `The remote server answered with HTTP ${error.status}.${advice}`, {
      cause: error,
    });
  }
  const isClosed = error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed;
  return isClosed
    ? new Fault('outcome_unknown', 'The connection to the remote server was closed.', { cause: error })
    : new Fault('result_invalid', "The remote server's reply is not valid MCP.", { cause: error });
}

export class Session {
  /** Rejects with a Fault. */
  readonly #ready: Promise<void>;
  readonly #client: Client;
  readonly #transport: GuardedTransport;
  readonly #listening = Promise.withResolvers<void>();
  /** In the order that they began. */
  readonly #errands = new Set<Errand>();
  readonly #network: EgressPolicy;
  readonly #ended: AbortSignal | undefined;
  #headers: Address['headers'];
  #isRetired = false;

  constructor(egress: Egress, { url, headers, network, ended }: Upstream, options: SessionOptions) {
    const { capabilities, onListChanged, onLog } = options;
    ended?.throwIfAborted();
    ended?.addEventListener('abort', this.#onEnded);
    this.#ended = ended;
    const flood = new AbortController();
    flood.signal.addEventListener('abort', () => this.retire());
    this.#network = network;
    this.#headers = headers;
    this.#transport = new GuardedTransport(url, {
      egress,
      network,
      headers: () => this.#headers,
      onListening: this.#listening.resolve,
      flood,
    });
    const client = (this.#client = new Client(
      { name: 'fusegate', version: '1' },
      { capabilities, versionNegotiation: { mode: 'auto' }, inputRequired: { autoFulfill: false } },
    ));
    client.fallbackNotificationHandler = async (notification) => {
      const errand = this.#addressee();
      if (notification.method.endsWith('/list_changed')) onListChanged?.();
      else if (errand) errand.options.onNotification?.(notification);
      else if (notification.method === 'notifications/message') onLog?.(notification, { url, headers: this.#headers });
    };
    client.fallbackRequestHandler = async ({ method, params }, { mcpReq }) => {
      const answer = this.#addressee()?.options.onRequest?.({ method, params }, mcpReq.signal);
      if (!answer) throw new ProtocolError(INVALID_REQUEST, 'This client takes requests only during one of its own.');
      return await answer;
    };
    this.#ready = this.#connect(onListChanged !== undefined);
    this.#ready.catch(() => this.retire());
  }

  /** It takes no more errands, and closes after its last. */
  get isRetired(): boolean {
    return this.#isRetired;
  }

  retire(): void {
    if (this.#isRetired) return;
    this.#isRetired = true;
    if (this.#errands.size === 0) this.#close();
  }

  /** Rejects with the upstream's own ProtocolError, or else a Fault. */
  async run<Value>(errand: Errand, work: (client: Client, options: RequestOptions) => Promise<Value>): Promise<Value> {
    this.#errands.add(errand);
    this.#headers = errand.options.headers;
    try {
      await errand.until(this.#ready);
      const options = { signal: errand.signal, timeout: NEVER_MS };
      return await errand.until(currentErrand.run(errand, work, this.#client, options));
    } catch (error) {
      if (errand.delivery === 'sent' && (await this.#hasExpired(error, errand))) {
        errand.delivery = 'expired';
        this.retire();
      }
      throw error instanceof ProtocolError ? error : explain(error);
    } finally {
      this.#errands.delete(errand);
      if (this.#isRetired && this.#errands.size === 0) this.#close();
    }
  }

  /**
   * The specification has an upstream say so with 404. Many say 400, which a call that ran can get too, so that counts
   * only if a ping is turned away as well.
   */
  async #hasExpired(failure: unknown, errand: Errand): Promise<boolean> {
    if (!(failure instanceof SdkHttpError) || this.#transport.sessionId === undefined) return false;
    if (failure.status !== 400) return failure.status === 404;
    try {
      await errand.until(this.#ownErrand(() => this.#client.ping({ timeout: NEVER_MS })));
      return false;
    } catch (error) {
      return error instanceof SdkHttpError && [400, 404].includes(error.status);
    }
  }

  readonly #onEnded = (): void => {
    for (const errand of this.#errands) errand.fail(this.#ended?.reason);
    this.retire();
  };

  /** Many servers send a call's requests and logs on the session's own stream, which names no call. */
  #addressee(): Errand | undefined {
    return currentErrand.getStore() ?? [...this.#errands].at(-1);
  }

  async #ownErrand(work: () => Promise<unknown>): Promise<void> {
    const errand = new Errand({ network: this.#network, headers: this.#headers, maxBytes: MAX_HANDSHAKE_BYTES });
    const overdue = (): void =>
      errand.fail(new Fault('egress_failed', `The remote server did not answer in ${CONNECT_TIMEOUT_MS / 1000} s.`));
    const timer = setTimeout(overdue, CONNECT_TIMEOUT_MS).unref();
    try {
      await errand.until(currentErrand.run(errand, work));
    } finally {
      clearTimeout(timer);
      errand.finish();
    }
  }

  async #connect(listens: boolean): Promise<void> {
    const client = this.#client;
    try {
      await this.#ownErrand(() => client.connect(this.#transport, { timeout: NEVER_MS }));
    } catch (error) {
      throw explain(error);
    }
    if (!listens) return;
    if (client.getProtocolEra() === 'modern') this.#listenForChanges();
    // What an upstream sends before the session's stream is open is lost.
    else if (this.#transport.sessionId)
      await Promise.race([this.#listening.promise, sleep(LISTEN_WAIT_MS, undefined, { ref: false })]);
  }

  /** If this fails, a change is still found by the next scheduled check. */
  #listenForChanges(): void {
    const { tools, prompts, resources } = this.#client.getServerCapabilities() ?? {};
    const filter = {
      toolsListChanged: tools?.listChanged,
      promptsListChanged: prompts?.listChanged,
      resourcesListChanged: resources?.listChanged,
    };
    if (Object.values(filter).includes(true))
      currentErrand.run(undefined, () => this.#client.listen(filter)).catch(() => {});
  }

  #close(): void {
    this.#ended?.removeEventListener('abort', this.#onEnded);
    const farewell = currentErrand.run(undefined, () => this.#transport.terminateSession()).catch(() => {});
    void Promise.race([farewell, sleep(FAREWELL_MS, undefined, { ref: false })]).then(() => this.#transport.close());
  }
}
