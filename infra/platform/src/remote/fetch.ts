// The `fetch` of an upstream's transport. Its only way out is the egress guard, and every reply has a cap.
import { AsyncLocalStorage } from 'node:async_hooks';
import { Fault } from '@fusegate/sdk/contracts';
import type { FetchLike } from '@modelcontextprotocol/client';
import { neverLeft } from '../egress/agents.ts';
import type { Egress } from '../egress/egress.ts';
import { toResponse } from '../egress/fetch.ts';
import type { EgressPolicy } from '../egress/policy.ts';
import type { EgressResponse } from '../egress/request.ts';
import type { Errand } from './errand.ts';

/** Of what belongs to no errand: the answer to a notification, or a session's own stream. */
const MAX_UNASKED_BYTES = 1024 * 1024;
export const NOTIFY_TIMEOUT_MS = 10_000;

/** The client tells nobody which reply's stream a message came on, but handles it in that request's context. */
export const currentErrand = new AsyncLocalStorage<Errand | undefined>();

export interface Line {
  egress: Egress;
  network: EgressPolicy;
  /** For what belongs to no errand. */
  headers(): Record<string, string>;
  /** The upstream has answered the request for a session's own stream. */
  onListening(): void;
  /** Aborted when that stream has passed a cap, which ends it for good. */
  flood: AbortController;
}

function isEventStream({ status, headers }: EgressResponse): boolean {
  return status < 300 && headers.some(([name, value]) => name === 'content-type' && /^text\/event-stream/i.test(value));
}

/** The client reads such a reply whole, and needs no web stream for that. */
async function readWhole({ body, status, headers }: EgressResponse): Promise<Response> {
  const decoder = new TextDecoder();
  let text = '';
  for await (const chunk of body) text += decoder.decode(chunk, { stream: true });
  return Object.assign(new Response(null, { status, headers }), {
    text: async () => text,
    async json(): Promise<unknown> {
      // No batch is ever sent, and the client would check all of a batch's messages without a pause.
      if (/^\s*\[/.test(text)) throw new SyntaxError('a batch');
      return JSON.parse(text);
    },
  });
}

export function createFetch(line: Line): FetchLike {
  return async (url, { method = 'GET', headers, body, signal: given } = {}) => {
    const errand = currentErrand.getStore();
    if (errand?.isFinished) throw new Fault('cancelled', 'The call has ended.');
    const isOwnStream = !errand && method === 'GET';
    const signal = given ?? AbortSignal.timeout(NOTIFY_TIMEOUT_MS);
    function end(error?: unknown): void {
      if (errand) errand.openRequests--;
      if (!error) return;
      if (errand) errand.fail(error);
      else if (isOwnStream && error instanceof Fault && error.code === 'request_limit_exceeded') line.flood.abort();
    }
    if (errand) errand.openRequests++;
    try {
      const response = await line.egress.request(line.network, {
        url: String(url),
        method,
        headers: Object.entries({
          ...(errand?.options.headers ?? line.headers()),
          ...Object.fromEntries(headers instanceof Headers ? headers : new Headers(headers)),
        }),
        body: typeof body === 'string' ? Buffer.from(body) : undefined,
        redirect: 'manual',
        maxResponseBytes: errand ? Infinity : MAX_UNASKED_BYTES,
        onBytes: errand?.countBytes,
        signal: isOwnStream ? AbortSignal.any([signal, line.flood.signal]) : signal,
        callId: errand?.options.callId,
      });
      const isStreaming = isEventStream(response);
      if (errand) errand.isStreaming = isStreaming;
      if (isStreaming) return toResponse(response, end);
      const whole = await readWhole(response);
      end();
      return whole;
    } catch (error) {
      // A GET takes up the reply to a request that was sent before.
      if (errand && method === 'POST' && neverLeft(error)) errand.delivery = 'unsent';
      end(error);
      throw error;
    } finally {
      if (isOwnStream) line.onListening();
    }
  };
}
