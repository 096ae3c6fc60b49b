import type { ResponseHead } from '../protocol/records.ts';
import { extractBody, fromLatin1, type Body } from './body.ts';

interface ResponseOptions {
  status?: number;
  statusText?: string;
  headers?: ConstructorParameters<typeof Headers>[0];
}

/** The Fetch standard's Response, with a body that has arrived whole. */
export class Response {
  readonly status: number;
  readonly statusText: string;
  readonly headers: Headers;
  url = '';
  redirected = false;
  bodyUsed = false;
  #body: Body;

  constructor(body?: unknown, { status = 200, statusText = '', headers }: ResponseOptions = {}) {
    this.status = status;
    this.statusText = statusText;
    this.headers = new Headers(headers);
    this.#body = extractBody(body, this.headers) ?? { encoding: 'utf8', text: '' };
  }

  static received(head: ResponseHead, text: string): Response {
    const response = new Response(null, head);
    response.url = head.url;
    response.redirected = head.redirected;
    response.#body = { encoding: head.encoding, text };
    return response;
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  clone(): Response {
    const { encoding, text } = this.#unusedBody();
    const { url, redirected, status, statusText } = this;
    return Response.received({ url, redirected, status, statusText, headers: [...this.headers], encoding }, text);
  }

  async text(): Promise<string> {
    const { encoding, text } = this.#consume();
    return encoding === 'utf8' ? text.replace(/^\uFEFF/, '') : new TextDecoder().decode(fromLatin1(text));
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  async bytes(): Promise<Uint8Array> {
    const { encoding, text } = this.#consume();
    return encoding === 'utf8' ? new TextEncoder().encode(text) : fromLatin1(text);
  }

  async arrayBuffer(): Promise<ArrayBufferLike> {
    return (await this.bytes()).buffer;
  }

  #unusedBody(): Body {
    if (this.bodyUsed) throw new TypeError('The body has already been read.');
    return this.#body;
  }

  #consume(): Body {
    const body = this.#unusedBody();
    this.bodyUsed = true;
    return body;
  }
}
