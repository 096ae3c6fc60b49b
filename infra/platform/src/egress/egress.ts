// The one way out for requests whose destination a tenant chooses. It checks the host, the address and the size on
// every hop, and fails only with a Fault that holds no path, header or body. Deadlines and counts are the caller's.
import { Fault } from '@fusegate/sdk/contracts';
import { Agent, type Dispatcher } from 'undici';
import { readBody } from './body.ts';
import { createDialer, type DialPolicy } from './dial.ts';
import { checkHop, firstHop, nextHop, REDIRECT_STATUSES, type Hop } from './hops.ts';

interface EgressRequest {
  url: string;
  method: string;
  headers: [string, string][];
  body: Uint8Array | undefined;
  redirect: 'follow' | 'manual' | 'error';
  /** Host patterns. `null` allows every host. */
  allowHosts: string[] | null;
  /** Counted after decompression. */
  maxResponseBytes: number;
  signal: AbortSignal;
}

interface EgressResponse {
  /** Where the last redirect led. */
  url: string;
  redirected: boolean;
  status: number;
  statusText: string;
  headers: [string, string][];
  /** Read it or abort the request: until then it holds its connection. */
  body: AsyncIterable<Buffer>;
}

export interface Egress {
  request(request: EgressRequest): Promise<EgressResponse>;
  close(): Promise<void>;
}

const MAX_REDIRECTS = 10;

function toFault(error: unknown, { host }: URL): Fault {
  if (error instanceof Fault) return error;
  // Only the code: a socket error's message names the address behind the host.
  const code = error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : 'aborted';
  const reason = code === 'UND_ERR_INVALID_ARG' ? 'a header or the method is not valid' : code;
  return new Fault('egress_failed', `The request to ${host} failed: ${reason}.`, { cause: error });
}

async function* guardedBody(response: Dispatcher.ResponseData, url: URL, maxBytes: number): AsyncGenerator<Buffer> {
  try {
    yield* readBody(response.body, String(response.headers['content-encoding']), maxBytes);
  } catch (error) {
    throw toFault(error, url);
  }
}

export function createEgress(policy: DialPolicy): Egress {
  // The caller's signal is the only deadline, since a call may outlast undici's own 300 s.
  const agent = new Agent({ connect: createDialer(policy), allowH2: false, headersTimeout: 0, bodyTimeout: 0 });

  async function send({ url, method, headers, body }: Hop, signal: AbortSignal): Promise<Dispatcher.ResponseData> {
    // undici notices an abort only once it has a socket, and a resolver can take far longer than the caller has.
    const aborted = Promise.withResolvers<never>();
    const onAbort = (): void => aborted.reject(signal.reason);
    signal.addEventListener('abort', onAbort);
    try {
      signal.throwIfAborted();
      const path = url.pathname + url.search;
      const sent = agent.request({ origin: url.origin, path, method, headers: headers.flat(), body, signal });
      return await Promise.race([sent, aborted.promise]);
    } catch (error) {
      throw toFault(error, url);
    } finally {
      signal.removeEventListener('abort', onAbort);
    }
  }

  async function request(asked: EgressRequest): Promise<EgressResponse> {
    let hop = firstHop(asked);
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      checkHop(hop, asked.allowHosts);
      const response = await send(hop, asked.signal);
      const { location } = response.headers;
      if (asked.redirect === 'manual' || !REDIRECT_STATUSES.has(response.statusCode) || typeof location !== 'string') {
        return {
          url: hop.url.origin + hop.url.pathname + hop.url.search,
          redirected: redirects > 0,
          status: response.statusCode,
          statusText: response.statusText,
          headers: Object.entries(response.headers).flatMap(([name, values = []]) =>
            [values].flat().map((value): [string, string] => [name, value]),
          ),
          body: guardedBody(response, hop.url, asked.maxResponseBytes),
        };
      }
      // Dropping the unread body is reported as an error on it.
      response.body.on('error', () => {}).destroy();
      if (asked.redirect === 'error') throw new Fault('egress_failed', `${hop.url.host} answered with a redirect.`);
      hop = nextHop(hop, response.statusCode, location);
    }
    throw new Fault('egress_failed', `The request was redirected more than ${MAX_REDIRECTS} times.`);
  }

  return { request, close: () => agent.destroy() };
}
