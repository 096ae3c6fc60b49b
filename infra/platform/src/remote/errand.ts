import type { Notification, Result } from '@modelcontextprotocol/client';
import { Fault } from '@fusegate/sdk/contracts';

const MAX_REPLY_BYTES = 8 * 1024 * 1024;
/** Each costs the client far more than its bytes do. */
const MAX_MESSAGES = 10_000;
/** A reply's stream usually ends a moment after its result, and its connection can then be kept. */
const LINGER_MS = 1000;

export interface ErrandOptions {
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
  readonly #stopping = new AbortController();
  readonly #failure = Promise.withResolvers<never>();
  #bytes = 0;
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
    if ((this.#bytes += bytes) <= MAX_REPLY_BYTES) return;
    throw new Fault('result_too_large', `The remote server's reply is over ${MAX_REPLY_BYTES} bytes.`);
  };

  countMessage(): void {
    if (++this.#messages === MAX_MESSAGES + 1)
      this.fail(new Fault('result_too_large', `The remote server's reply has over ${MAX_MESSAGES} messages.`));
  }

  async until<Value>(work: Promise<Value>): Promise<Value> {
    return await Promise.race([this.#failure.promise, work]);
  }

  /** Its owner calls this once, whatever the outcome. */
  finish(): void {
    setTimeout(() => this.#stopping.abort('finished'), LINGER_MS).unref();
  }
}
