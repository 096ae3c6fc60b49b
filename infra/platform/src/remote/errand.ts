import type { Notification, Result } from '@modelcontextprotocol/client';
import { Fault } from '@fusegate/sdk/contracts';
import type { EgressPolicy } from '../egress/policy.ts';
import { Shares, type Owner } from './shares.ts';

const MIB = 1024 * 1024;
const MAX_REPLY_BYTES = 8 * MIB;
/** Of the replies that this process holds at once. An upstream decides how long each stays unfinished. */
const MAX_HELD_BYTES = { server: 128 * MIB, tenant: 256 * MIB };
const UNCOUNTED_BYTES = 64 * 1024;
/** Each costs the client far more than its bytes do. */
const MAX_MESSAGES = 10_000;
/** A reply's stream usually ends a moment after its result, and its connection can then be kept. */
const LINGER_MS = 1000;

const heldBytes = new Shares();

export interface ErrandOptions {
  network: Pick<EgressPolicy, 'tenantId' | 'serverId'>;
  maxBytes?: number;
  /** Names are in lower case. */
  headers: Record<string, string>;
  /** Only for the guard's observers. */
  callId?: string;
  onNotification?(notification: Notification): void;
  /** A 2025 upstream asks for input while its request is open. `signal` aborts when it stops waiting. */
  onRequest?(request: { method: string; params?: Record<string, unknown> }, signal: AbortSignal): Promise<Result>;
}

/** One thing asked of an upstream, however many HTTP requests it takes: they share its size cap and its end. */
export class Errand {
  readonly options: ErrandOptions;
  /** Of its request that has no answer yet. It makes one at a time. */
  awaitedId: string | number | undefined;
  /** Whether the latest reply was an event stream. */
  isStreaming = false;
  /** Only `sent` can have had an effect. With `expired`, the upstream turned it away for want of a session. */
  delivery: 'unsent' | 'sent' | 'expired' = 'unsent';
  /** Its HTTP requests whose replies have not ended. */
  openRequests = 0;
  isFinished = false;
  readonly #stopping = new AbortController();
  readonly #failure = Promise.withResolvers<never>();
  #bytes = 0;
  #heldBytes = 0;
  #messages = 0;

  constructor(options: ErrandOptions) {
    this.options = options;
    this.#failure.promise.catch(() => {});
  }

  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Stops its requests. Unless it already has an outcome, this is the one. */
  fail(reason: unknown): void {
    this.#failure.reject(reason);
    this.#stopping.abort(reason);
  }

  readonly countBytes = (bytes: number): void => {
    const { maxBytes = MAX_REPLY_BYTES } = this.options;
    if ((this.#bytes += bytes) <= UNCOUNTED_BYTES) return;
    if (this.#bytes > maxBytes || this.isFinished)
      throw new Fault('result_too_large', `The remote server's reply is over ${maxBytes} bytes.`);
    if (!heldBytes.take(this.#owners(), bytes))
      throw new Fault('result_too_large', 'Too many large replies of remote servers are arriving at once.');
    this.#heldBytes += bytes;
  };

  countMessage(): void {
    if (++this.#messages === MAX_MESSAGES + 1)
      this.fail(new Fault('result_too_large', `The remote server's reply has over ${MAX_MESSAGES} messages.`));
  }

  async until<Value>(work: Promise<Value>): Promise<Value> {
    return await Promise.race([this.#failure.promise, work]);
  }

  /** Its owner calls this once, whatever the outcome, when it no longer holds the reply. */
  finish(): void {
    this.isFinished = true;
    if (this.#heldBytes > 0) heldBytes.giveBack(this.#owners(), this.#heldBytes);
    if (this.openRequests > 0) setTimeout(() => this.#stopping.abort('finished'), LINGER_MS).unref();
  }

  #owners(): Owner[] {
    const { tenantId, serverId = '' } = this.options.network;
    return [
      [serverId, MAX_HELD_BYTES.server],
      [tenantId, MAX_HELD_BYTES.tenant],
    ];
  }
}
