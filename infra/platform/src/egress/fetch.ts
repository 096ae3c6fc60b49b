import { Fault } from '@fusegate/sdk/contracts';
import type { EgressRequest, EgressResponse } from './request.ts';

export interface FetchLimits {
  /** Counted after decompression. 16 MiB unless set. */
  maxResponseBytes?: number;
  /** For the whole exchange, its body included. 30 s unless set. */
  timeoutMs?: number;
  /** Only for observers. */
  callId?: string;
}

const MAX_TIMER_MS = 2 ** 31 - 1;
const STATUSES_WITHOUT_BODY = [204, 205, 304];

/** `end` is called once the body has been read, dropped or has failed. */
export function toResponse(
  { url, redirected, body, ...head }: EgressResponse,
  end: (failure?: unknown) => void,
): Response {
  if (head.status > 599) throw new Fault('egress_failed', `${new URL(url).host} answered with an invalid status.`);
  const chunks = body[Symbol.asyncIterator]();
  const stream = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const next = await chunks.next().catch((error: unknown) => (end(error), Promise.reject(error)));
      if (!next.done) return controller.enqueue(next.value);
      controller.close();
      end();
    },
    cancel: () => end(),
  });
  const response = new Response(STATUSES_WITHOUT_BODY.includes(head.status) ? null : stream, head);
  return Object.defineProperties(response, { url: { value: url }, redirected: { value: redirected } });
}

/** The standard `fetch`, except that it fails with a Fault. A response's body is streamed; a request's is not. */
export function createFetch(
  request: (request: EgressRequest) => Promise<EgressResponse>,
  { maxResponseBytes = 16 * 1024 * 1024, timeoutMs = 30_000, callId }: FetchLimits = {},
): typeof fetch {
  return async (input, init) => {
    const asked = new Request(input, init);
    const body = asked.body ? await asked.bytes() : undefined;
    const ending = new AbortController();
    const overdue = (): void => ending.abort(new DOMException('', 'TimeoutError'));
    const timer = setTimeout(overdue, Math.min(timeoutMs, MAX_TIMER_MS)).unref();
    // This holds on to `asked`, whose signal stops following the caller's once it is collected.
    const end = (): void => (clearTimeout(timer), ending.abort(asked.signal.reason));
    if (asked.signal.aborted) end();
    asked.signal.addEventListener('abort', end);
    try {
      const { url, method, redirect } = asked;
      const sending = { url, method, redirect, headers: [...asked.headers], body, signal: ending.signal };
      return toResponse(await request({ ...sending, maxResponseBytes, callId }), end);
    } catch (error) {
      end();
      throw asked.signal.aborted ? asked.signal.reason : error;
    }
  };
}
