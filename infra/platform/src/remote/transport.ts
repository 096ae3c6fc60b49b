// The official transport, with the egress guard as its only way out. It follows redirects only within the upstream's
// origin and never repeats a POST. Every request belongs to an errand, which caps and ends it.
import { AsyncLocalStorage } from 'node:async_hooks';
import { Fault } from '@fusegate/sdk/contracts';
import { StreamableHTTPClientTransport, type FetchLike } from '@modelcontextprotocol/client';
import type { Egress } from '../egress/egress.ts';
import { toResponse } from '../egress/fetch.ts';
import type { EgressPolicy } from '../egress/policy.ts';
import type { Errand } from './errand.ts';

/** Of what belongs to no errand: the answer to a notification, or a session's own stream. */
const MAX_UNASKED_BYTES = 1024 * 1024;
const NOTIFY_TIMEOUT_MS = 10_000;
/** An upstream may ask to be polled without a pause. */
const MIN_RECONNECT_MS = 250;

/** The client tells nobody which reply's stream a message came on, but handles it in that request's context. */
export const currentErrand = new AsyncLocalStorage<Errand | undefined>();

interface Line {
  egress: Egress;
  network: EgressPolicy;
  /** For what belongs to no errand. */
  headers(): Record<string, string>;
  /** The upstream has answered the request for a session's own stream. */
  onListening(): void;
  /** That stream has passed its cap. */
  onFlood(): void;
}

function createFetch(line: Line): FetchLike {
  return async (url, { method = 'GET', headers, body, signal } = {}) => {
    const errand = currentErrand.getStore();
    const isOwnStream = !errand && method === 'GET';
    const fail = (error: unknown): void => {
      if (errand) errand.fail(error);
      else if (isOwnStream && error instanceof Fault && error.code === 'request_limit_exceeded') line.onFlood();
    };
    try {
      const response = await line.egress.request(line.network, {
        url: String(url),
        method,
        headers: Object.entries({
          ...(errand?.options.headers ?? line.headers()),
          ...Object.fromEntries(new Headers(headers)),
        }),
        body: typeof body === 'string' ? Buffer.from(body) : undefined,
        redirect: 'manual',
        maxResponseBytes: errand ? Infinity : MAX_UNASKED_BYTES,
        onBytes: errand?.countBytes,
        signal: signal ?? AbortSignal.timeout(NOTIFY_TIMEOUT_MS),
        callId: errand?.options.callId,
      });
      const answer = toResponse(response, (error) => error && fail(error));
      if (errand) errand.isStreaming = /^text\/event-stream/i.test(answer.headers.get('content-type') ?? '');
      return answer;
    } catch (error) {
      fail(error);
      throw error;
    } finally {
      if (isOwnStream) line.onListening();
    }
  };
}

export class GuardedTransport extends StreamableHTTPClientTransport {
  constructor(url: string, line: Line) {
    super(new URL(url), {
      fetch: createFetch(line),
      reconnectionScheduler(reconnect, delayMs) {
        const timer = setTimeout(reconnect, Math.min(Math.max(delayMs, MIN_RECONNECT_MS), 60_000)).unref();
        return () => clearTimeout(timer);
      },
    });
    // The client calls these before its own handlers.
    this.onerror = () => currentErrand.getStore()?.countMessage();
    this.onmessage = (message) => {
      const errand = currentErrand.getStore();
      errand?.countMessage();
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
      await super.send(message, { ...options, requestSignal: errand.signal, onRequestStreamEnd });
      if (!errand.isStreaming) onRequestStreamEnd();
      return;
    }
    // A cancellation must outlive the errand that it ends.
    const requestSignal = options?.requestSignal ?? AbortSignal.timeout(NOTIFY_TIMEOUT_MS);
    await currentErrand.run(undefined, () => super.send(message, { ...options, requestSignal }));
  }
}
