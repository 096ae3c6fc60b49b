// One POST through the egress guard. It follows no redirect, and gives up in time.
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { constants, gzip } from 'node:zlib';
import { Fault } from '@fusegate/sdk/contracts';
import type { Destination, Failure } from './channel.ts';

export const TIMEOUT_MS = 15_000;
/** A reply is a tenant's to choose, and is parsed on a thread that may serve calls. */
const MAX_REPLY_BYTES = 128 * 1024;
const MAX_RETRY_AFTER_MS = 3_600_000;
const MIN_GZIP_BYTES = 16 * 1024;
const MAX_QUOTE_CHARS = 300;
const CONTENT_STATUSES = [400, 413, 422];

const compress = promisify(gzip);

export interface Reply {
  /** Missing when there was no answer. */
  status?: number;
  /** The body, if it is JSON. */
  json?: unknown;
  isWebPage?: boolean;
  /** Set unless the status is 2xx. */
  failure?: Failure;
}

interface Posting {
  headers: Record<string, string | undefined>;
  body: Buffer;
  /** For a reply that speaks of each entry. */
  extraReplyBytes?: number;
}

/** A sink's own words, fit to store and show: short, on one line, and without the token if it echoed that. */
export function quote(text: string, token: string | undefined): string {
  const secret = token?.split(' ').at(-1);
  return (secret ? text.replaceAll(secret, '[token]') : text)
    .slice(0, MAX_QUOTE_CHARS)
    .replaceAll(/[\p{C}\s]+/gu, ' ')
    .trim();
}

/** An error page often repeats the path and query, which may hold a key, and a viewer reads a sink's errors. */
function withoutPath(text: string, url: string): string {
  const { pathname, search } = new URL(url);
  const parts = [pathname, search].filter((part) => part.length > 1);
  return parts.reduce((rest, part) => rest.replaceAll(part, '[url]'), text);
}

/** A token that names its own scheme, as `Basic dXNlcjpwYXNz` does, is sent as it is. */
export function authorize(scheme: string, token: string | undefined): string | undefined {
  return !token || token.includes(' ') ? token : `${scheme} ${token}`;
}

/** RFC 9110, section 10.2.3: seconds, or a date. */
function readRetryAfter(value: string | undefined, nowMs: number): number | undefined {
  const waitMs = /^\d+$/.test(value ?? '') ? Number(value) * 1000 : Date.parse(value ?? '') - nowMs;
  return waitMs > 0 ? Math.min(waitMs, MAX_RETRY_AFTER_MS) : undefined;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export async function post(destination: Destination, posting: Posting): Promise<Reply> {
  const { headers, body, extraReplyBytes = 0 } = posting;
  const { egress, policy, url, token, now } = destination;
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new DOMException('', 'TimeoutError')), TIMEOUT_MS);
  try {
    const response = await egress.request(policy, {
      url,
      method: 'POST',
      headers: Object.entries(headers).flatMap(([name, value]): [string, string][] => (value ? [[name, value]] : [])),
      body,
      redirect: 'manual',
      maxResponseBytes: MAX_REPLY_BYTES + extraReplyBytes,
      signal: AbortSignal.any([destination.signal, deadline.signal]),
    });
    const { status } = response;
    const text = (await buffer(response.body)).toString();
    const json = parseJson(text);
    const header = (wanted: string): string | undefined => response.headers.find(([name]) => name === wanted)?.[1];
    const isWebPage = json === undefined && header('content-type')?.startsWith('text/html');
    if (status >= 200 && status < 300) return { status, json, isWebPage };
    const failure: Failure = {
      message: `HTTP ${status} ${quote(withoutPath(text, url), token)}`.trim(),
      cause: CONTENT_STATUSES.includes(status) ? 'content' : undefined,
      retryAfterMs: readRetryAfter(header('retry-after'), now()),
    };
    return { status, json, failure };
  } catch (error) {
    if (error instanceof Fault) return { failure: { message: error.message } };
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** Compressing pays only on a large body, and plain HTTP means a private network. */
async function compressIfItPays(url: string, posting: Posting): Promise<Posting> {
  const { headers, body } = posting;
  if (body.length < MIN_GZIP_BYTES || !url.startsWith('https:')) return posting;
  return {
    ...posting,
    headers: { ...headers, 'content-encoding': 'gzip' },
    body: await compress(body, { level: constants.Z_BEST_SPEED, chunkSize: 256 * 1024 }),
  };
}

/** For a vendor's intake. Each takes gzip, and none answers with a page, as a login screen at a wrong URL does. */
export async function postToIntake(destination: Destination, posting: Posting): Promise<Reply> {
  const reply = await post(destination, await compressIfItPays(destination.url, posting));
  return reply.isWebPage
    ? { failure: { message: 'The URL answered with a web page. Give the full endpoint.' } }
    : reply;
}
