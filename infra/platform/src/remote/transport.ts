// The official transport, with the egress guard as its only way out. It follows redirects only within the upstream's
// origin and never repeats a POST. Every request belongs to an errand, which caps and ends it.
import { Fault } from '@fusegate/sdk/contracts';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { createFetch, currentErrand, NOTIFY_TIMEOUT_MS, type Line } from './fetch.ts';

/** An upstream may ask to be polled without a pause. */
const MIN_RECONNECT_MS = 250;
/** Messages that belong to no errand, over all the connections of a session's own stream. */
const MAX_UNASKED = { messages: 2000, windowMs: 10_000 };
/** Answers and notifications. Each takes a connection, and an upstream can ask for any number of answers. */
const MAX_OUTGOING = { sending: 16, waiting: 1000 };

export class GuardedTransport extends StreamableHTTPClientTransport {
  readonly #flood: AbortController;
  readonly #waiting: (() => void)[] = [];
  #sending = 0;
  #unasked = { count: 0, untilMs: 0 };

  constructor(url: string, line: Line) {
    super(new URL(url), {
      fetch: createFetch(line),
      reconnectionScheduler(reconnect, delayMs) {
        const timer = setTimeout(reconnect, Math.min(Math.max(delayMs, MIN_RECONNECT_MS), 60_000)).unref();
        return () => clearTimeout(timer);
      },
    });
    this.#flood = line.flood;
    // The client calls these before its own handlers.
    this.onerror = () => this.#count();
    this.onmessage = (message) => {
      this.#count();
      const errand = currentErrand.getStore();
      if (errand && !('method' in message) && message.id === errand.awaitedId) errand.awaitedId = undefined;
    };
  }

  override async send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    const errand = currentErrand.getStore();
    if (errand && 'method' in message && 'id' in message) {
      const { id } = message;
      // The client's probe for the era takes the place of `onmessage`.
      errand.awaitedId = message.method === 'server/discover' ? undefined : id;
      // The client itself would wait for ever.
      const onRequestStreamEnd = (): void => {
        if (errand.awaitedId === id)
          errand.fail(new Fault('outcome_unknown', 'The remote server ended its reply without a result.'));
      };
      if (!errand.signal.aborted) errand.delivery = 'sent';
      await super.send(message, { ...options, requestSignal: errand.signal, onRequestStreamEnd });
      if (!errand.isStreaming) onRequestStreamEnd();
      return;
    }
    // A cancellation must outlive the errand that it ends.
    const requestSignal = options?.requestSignal ?? AbortSignal.timeout(NOTIFY_TIMEOUT_MS);
    await this.#inTurn(() => currentErrand.run(undefined, () => super.send(message, { ...options, requestSignal })));
  }

  async #inTurn(send: () => Promise<void>): Promise<void> {
    if (this.#waiting.length >= MAX_OUTGOING.waiting) return this.#flood.abort();
    if (this.#sending < MAX_OUTGOING.sending) this.#sending++;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      await send();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#sending--;
    }
  }

  #count(): void {
    const errand = currentErrand.getStore();
    if (errand) return errand.countMessage();
    const nowMs = performance.now();
    if (nowMs > this.#unasked.untilMs) this.#unasked = { count: 0, untilMs: nowMs + MAX_UNASKED.windowMs };
    if (++this.#unasked.count > MAX_UNASKED.messages) this.#flood.abort();
  }
}
