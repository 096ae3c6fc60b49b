// A request goes whole to the host, which judges its URL and makes it, and the response comes back whole.
import { FROM_GUEST, MAX_TEXT_CHARS, splitHead, TO_GUEST, type RequestHead } from '../../protocol/records.ts';
import type { GuestCore } from '../core.ts';
import { createExchanges } from '../exchanges.ts';
import { overLimit, readStream, type Whole } from './payload.ts';
import { resolveRequest, type RequestOptions } from './request.ts';
import { receiveResponse, type Response } from './response.ts';

interface Requests {
  fetch(this: void, input: unknown, options?: RequestOptions): Promise<Response>;
  /** Takes the host's answer to a request. */
  settle(this: void, kind: string, id: number, text: string): void;
}

type Answer = [kind: string, text: string];

function formatRequest(head: RequestHead, body: Whole | undefined, maxRequestBytes: number): string {
  const headJson = JSON.stringify({ ...head, encoding: body?.encoding });
  if (headJson.length > MAX_TEXT_CHARS) {
    throw overLimit(`The request's URL and headers are longer than ${MAX_TEXT_CHARS} characters.`);
  }
  if (body && body.text.length > maxRequestBytes) {
    throw overLimit(`The request's body is larger than ${maxRequestBytes} bytes.`);
  }
  return `${headJson}\n${body?.text ?? ''}`;
}

export function createFetch({ limits: { maxOpenRequests, maxRequestBytes }, send }: GuestCore): Requests {
  const exchanges = createExchanges<Answer>({
    maxOpen: maxOpenRequests,
    start: (id, text) => send(FROM_GUEST.request, id, text),
    cancel: (id) => send(FROM_GUEST.abortRequest, id, ''),
  });

  async function fetch(input: unknown, options?: RequestOptions): Promise<Response> {
    const { url, method, headers, payload, redirect, signal } = resolveRequest(input, options ?? {});
    if (signal?.aborted) throw signal.reason;
    const ask = (body?: Whole): Promise<Answer> =>
      exchanges.ask(formatRequest({ url, method, headers: [...headers], redirect }, body, maxRequestBytes), signal);
    const source = payload?.take();
    // `then` keeps the request tied to its call, where `await` would not.
    const asked = !source || 'text' in source ? ask(source) : readStream(source, maxRequestBytes, signal).then(ask);

    const [kind, answer] = await asked;
    const [answerHead, text] = splitHead(answer);
    if (kind === TO_GUEST.response) return receiveResponse(JSON.parse(answerHead), text, method);
    const { code, message }: { code: string; message: string } = JSON.parse(answerHead);
    throw Object.assign(new TypeError(message), { code });
  }

  return { fetch, settle: (kind, id, text) => exchanges.settle(id, [kind, text]) };
}
