import type { ResponseHead } from '../../protocol/records.ts';
import { nameInterfaces, toText } from '../interfaces.ts';
import { Body, PAYLOAD } from './body.ts';
import { Headers, type HeadersInput } from './headers.ts';
import { Payload, toPayload } from './payload.ts';

interface ResponseOptions {
  status?: number;
  statusText?: string;
  headers?: HeadersInput;
}

/** The constructor's options when it is called from this file. They skip the checks on what an author may build. */
class Head {
  type: 'basic' | 'default' | 'error' = 'default';
  url = '';
  redirected = false;
  status = 200;
  statusText = '';
  /** Received headers stay a list until they are read. */
  headers: Headers | [string, string][] = [];
}

const STATUSES_WITHOUT_BODY = [204, 205, 304];
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

const toHead = (fields: Partial<Head>): Head => Object.assign(new Head(), fields);

function checkOptions({ status: given = 200, statusText = '', headers }: ResponseOptions): Head {
  const status = Math.trunc(given);
  if (!(status >= 200 && status <= 599)) throw new RangeError('A status must be from 200 to 599.');
  return toHead({ status, statusText: toText(statusText), headers: new Headers(headers) });
}

function headersOf(head: Head): Headers {
  if (Array.isArray(head.headers)) head.headers = new Headers(head.headers);
  return head.headers;
}

export class Response extends Body {
  readonly #head: Head;

  constructor(body: unknown = null, options?: ResponseOptions) {
    const head = options instanceof Head ? options : checkOptions(options ?? {});
    if (body !== null && STATUSES_WITHOUT_BODY.includes(head.status)) {
      throw new TypeError(`A response with status ${head.status} cannot have a body.`);
    }
    super(body instanceof Payload ? body : toPayload(body, headersOf(head)));
    this.#head = head;
  }

  static json(value: unknown, options?: ResponseOptions): Response {
    const text = JSON.stringify(value);
    if (text === undefined) throw new TypeError('The value cannot be written as JSON.');
    const head = checkOptions(options ?? {});
    if (!headersOf(head).has('content-type')) headersOf(head).set('content-type', 'application/json');
    return new Response(text, head);
  }

  static redirect(url: string | URL, status = 302): Response {
    if (!REDIRECT_STATUSES.includes(status)) throw new RangeError(`${status} is not a redirect's status.`);
    return new Response(null, { status, headers: { location: new URL(url).href } });
  }

  static error(): Response {
    return new Response(null, toHead({ type: 'error', status: 0 }));
  }

  get type(): string {
    return this.#head.type;
  }

  get url(): string {
    return this.#head.url;
  }

  get redirected(): boolean {
    return this.#head.redirected;
  }

  get status(): number {
    return this.#head.status;
  }

  get statusText(): string {
    return this.#head.statusText;
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  get headers(): Headers {
    return headersOf(this.#head);
  }

  clone(): Response {
    const head = toHead(this.#head);
    head.headers = new Headers(this.headers);
    return new Response(this[PAYLOAD]?.clone(), head);
  }
}

export function receiveResponse({ encoding, ...head }: ResponseHead, text: string, method: string): Response {
  const hasBody = method !== 'HEAD' && !STATUSES_WITHOUT_BODY.includes(head.status);
  return new Response(hasBody ? new Payload({ encoding, text }) : null, toHead({ ...head, type: 'basic' }));
}

nameInterfaces({ Response });
