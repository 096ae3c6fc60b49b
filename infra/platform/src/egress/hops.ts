import { Fault } from '@fusegate/sdk/contracts';
import type { Endpoint } from './permit.ts';

/** One request on the way to an answer; each redirect makes another. */
export interface Hop {
  url: URL;
  method: string;
  /** Names are in lower case. */
  headers: [string, string][];
  body: Uint8Array | undefined;
}

/** The guard frames and routes the request. A `Host` of the sender's choice would get round an allow-list. */
const RESERVED_HEADER =
  /^(?:host|connection|content-length|transfer-encoding|keep-alive|upgrade|expect|te|trailer|proxy-.*)$/;
/** Any other header may hold a credential, such as `X-API-Key`. */
const CROSS_ORIGIN_HEADER = /^(?:accept|accept-encoding|accept-language|content-type|range|user-agent)$/;
const DEFAULT_HEADERS = Object.entries({ accept: '*/*', 'accept-encoding': 'gzip, br', 'user-agent': 'fusegate' });

export const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);

function parseUrl(text: string, base?: URL): URL {
  const url = URL.parse(text, base?.href);
  if (url) return url;
  throw new Fault('egress_failed', base ? `${base.host} redirected to an invalid URL.` : 'The URL is not valid.');
}

export function firstHop(request: Omit<Hop, 'url'> & { url: string }): Hop {
  const headers = request.headers
    .map(([name, value]): [string, string] => [name.toLowerCase(), value])
    .filter(([name]) => !RESERVED_HEADER.test(name));
  const defaults = DEFAULT_HEADERS.filter(([name]) => !headers.some(([given]) => given === name));
  return {
    url: parseUrl(request.url),
    method: request.method.toUpperCase(),
    headers: [...headers, ...defaults],
    body: request.body,
  };
}

/** The method and body follow the Fetch standard's "HTTP-redirect fetch". */
export function nextHop(hop: Hop, status: number, location: string): Hop {
  const url = parseUrl(location, hop.url);
  const headers = hop.headers.filter(([name]) => url.origin === hop.url.origin || CROSS_ORIGIN_HEADER.test(name));
  const becomesGet = status === 303 ? hop.method !== 'HEAD' : status <= 302 && hop.method === 'POST';
  if (!becomesGet) return { ...hop, url, headers };
  return { url, method: 'GET', headers: headers.filter(([name]) => !name.startsWith('content-')), body: undefined };
}

export function endpointOf({
  protocol,
  hostname,
  port,
}: {
  protocol: string;
  hostname: string;
  port: string;
}): Endpoint {
  const isEncrypted = protocol === 'https:';
  return { host: hostname, port: Number(port || (isEncrypted ? 443 : 80)), isEncrypted };
}

export function checkHop({ url, method }: Hop): void {
  const refuse = (reason: string): Fault => new Fault('egress_denied', `The request was refused: ${reason}`);
  if (url.protocol !== 'https:' && url.protocol !== 'http:') throw refuse('only http: and https: URLs are supported.');
  if (url.username || url.password) throw refuse('send credentials in an Authorization header, not in the URL.');
  if (['CONNECT', 'TRACE', 'TRACK'].includes(method)) throw refuse(`the method ${method} is not supported.`);
}

/** Whether the guard sets this header itself, or carries it to another origin, so that it can hold no secret. */
export function isReservedHeader(name: string): boolean {
  return [RESERVED_HEADER, CROSS_ORIGIN_HEADER].some((pattern) => pattern.test(name.toLowerCase()));
}
