import type { Limits } from '../limits.ts';
import { FROM_GUEST, MAX_TEXT_CHARS, splitHead, TO_GUEST, type RequestHead } from '../protocol/records.ts';
import { extractBody } from './body.ts';
import type { Send } from './outbox.ts';
import { Response } from './response.ts';

interface Requests {
  fetch(this: void, url: string | URL, options?: RequestInit): Promise<Response>;
  /** Takes the host's answer to a request. */
  settle(kind: string, id: number, text: string): void;
}

function formatRequest(url: string | URL, options: RequestInit, maxRequestBytes: number): string {
  const headers = new Headers(options.headers);
  const body = extractBody(options.body, headers);
  const { method = 'GET', redirect = 'follow' } = options;
  if (body && /^(?:GET|HEAD)$/i.test(method)) throw new TypeError(`A ${method} request cannot have a body.`);
  const head: RequestHead = { url: String(url), method, headers: [...headers], redirect, encoding: body?.encoding };
  const headJson = JSON.stringify(head);
  if (headJson.length > MAX_TEXT_CHARS) {
    throw new TypeError(`The request's URL and headers are longer than ${MAX_TEXT_CHARS} characters.`);
  }
  if (body && body.text.length > maxRequestBytes) {
    throw new TypeError(`The request's body is larger than ${maxRequestBytes} bytes.`);
  }
  return `${headJson}\n${body?.text ?? ''}`;
}

export function createFetch({ maxOpenRequests, maxRequestBytes }: Limits, send: Send): Requests {
  const unsettled = new Map<number, PromiseWithResolvers<Response>>();
  /** Requests past the cap wait their turn, as in a browser. */
  const unsent = new Map<number, string>();
  let lastId = 0;

  function sendWaiting(): void {
    for (const [id, text] of unsent) {
      if (unsettled.size - unsent.size >= maxOpenRequests) return;
      unsent.delete(id);
      send(FROM_GUEST.request, id, text);
    }
  }

  async function fetch(url: string | URL, options?: RequestInit): Promise<Response> {
    const signal = options?.signal;
    signal?.throwIfAborted();
    const text = formatRequest(url, options ?? {}, maxRequestBytes);
    const id = ++lastId;
    const outcome = Promise.withResolvers<Response>();
    const onAbort = (): void => {
      if (!unsent.has(id)) send(FROM_GUEST.abortRequest, id, '');
      unsent.delete(id);
      unsettled.delete(id);
      outcome.reject(signal?.reason);
    };
    signal?.addEventListener('abort', onAbort);
    unsettled.set(id, outcome);
    unsent.set(id, text);
    sendWaiting();
    try {
      return await outcome.promise;
    } finally {
      signal?.removeEventListener('abort', onAbort);
      unsettled.delete(id);
      sendWaiting();
    }
  }

  function settle(kind: string, id: number, text: string): void {
    const [head, body] = splitHead(text);
    const outcome = unsettled.get(id);
    if (kind === TO_GUEST.response) return outcome?.resolve(Response.received(JSON.parse(head), body));
    const { code, message }: { code: string; message: string } = JSON.parse(head);
    outcome?.reject(Object.assign(new TypeError(message), { code }));
  }

  return { fetch, settle };
}
