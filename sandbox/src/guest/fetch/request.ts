import type { RequestHead } from '../../protocol/records.ts';
import { nameInterfaces, toText } from '../interfaces.ts';
import { Body, PAYLOAD } from './body.ts';
import { Headers, TOKEN, type HeadersInput } from './headers.ts';
import { Payload, toPayload } from './payload.ts';

/** Options that mean something only in a browser, with their defaults. They can be read back, and have no effect. */
const INERT_OPTIONS = {
  cache: 'default',
  credentials: 'same-origin',
  destination: '',
  duplex: 'half',
  integrity: '',
  keepalive: false,
  mode: 'cors',
  referrer: 'about:client',
  referrerPolicy: '',
};

export interface RequestOptions {
  method?: string;
  headers?: HeadersInput;
  body?: unknown;
  redirect?: RequestHead['redirect'];
  signal?: AbortSignal | null;
}

interface RequestParts {
  url: string;
  method: string;
  headers: Headers;
  payload: Payload | null;
  redirect: RequestHead['redirect'];
  signal: AbortSignal | undefined;
}

function toMethod(given: string): string {
  const method = toText(given);
  if (!TOKEN.test(method) || /^(?:CONNECT|TRACE|TRACK)$/i.test(method)) {
    throw new TypeError(`"${method}" is not a method that fetch can use.`);
  }
  return /^(?:DELETE|GET|HEAD|OPTIONS|POST|PUT)$/i.test(method) ? method.toUpperCase() : method;
}

/** Applies options to a URL or a Request. The URL is left unparsed, so a plain `fetch` needs no URL parser. */
export function resolveRequest(input: unknown, options: RequestOptions): RequestParts {
  const base = input instanceof Request ? input : undefined;
  const { body, redirect = base?.redirect ?? 'follow', signal = base?.signal } = options;
  const method = options.method === undefined ? (base?.method ?? 'GET') : toMethod(options.method);
  if (!['follow', 'manual', 'error'].includes(redirect)) throw new TypeError(`"${redirect}" is not a redirect mode.`);
  const headers = new Headers(options.headers ?? base?.headers);
  const own = toPayload(body, headers);
  const inherited = base?.[PAYLOAD];
  if ((own || inherited) && (method === 'GET' || method === 'HEAD')) {
    throw new TypeError(`A ${method} request cannot have a body.`);
  }
  const payload = own ?? (inherited ? new Payload(inherited.take()) : null);
  return { url: base?.url ?? toText(input), method, headers, payload, redirect, signal: signal ?? undefined };
}

export class Request extends Body {
  readonly #parts: RequestParts;
  readonly #inert: Record<string, unknown> = {};

  static {
    for (const [name, fallback] of Object.entries(INERT_OPTIONS)) {
      Object.defineProperty(this.prototype, name, {
        get(this: Request) {
          return this.#inert[name] ?? fallback;
        },
        configurable: true,
      });
    }
  }

  constructor(input: unknown, options?: RequestOptions) {
    const parts = resolveRequest(input, options ?? {});
    super(parts.payload);
    this.#parts = parts;
    const inherited = input instanceof Request ? input.#inert : undefined;
    for (const name of Object.keys(INERT_OPTIONS)) {
      this.#inert[name] = Reflect.get(options ?? {}, name) ?? inherited?.[name];
    }
    if (inherited) return;
    const { href, username, password } = new URL(parts.url);
    if (username || password) throw new TypeError('A URL cannot hold credentials. Send an Authorization header.');
    parts.url = href;
  }

  get url(): string {
    return this.#parts.url;
  }

  get method(): string {
    return this.#parts.method;
  }

  get headers(): Headers {
    return this.#parts.headers;
  }

  get redirect(): RequestHead['redirect'] {
    return this.#parts.redirect;
  }

  get signal(): AbortSignal {
    return (this.#parts.signal ??= new AbortController().signal);
  }

  clone(): Request {
    return new Request(this, { body: this[PAYLOAD]?.clone() });
  }
}

nameInterfaces({ Request });
