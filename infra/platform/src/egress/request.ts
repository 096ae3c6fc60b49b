// One HTTP request and its redirects. It checks the host, the address and the size on every hop, and fails only with
// a Fault that holds no path, header or body. Deadlines and counts are the caller's.
import type { Readable } from 'node:stream';
import { Fault } from '@fusegate/sdk/contracts';
import type { Agent } from 'undici';
import { discard, readBody } from './body.ts';
import type { Exchange } from './echoes.ts';
import { orAbort } from './failure.ts';
import { checkHop, firstHop, nextHop, REDIRECT_STATUSES, type Hop } from './hops.ts';
import type { Watch } from './observe.ts';
import { checkHost } from './permit.ts';
import type { EgressPolicy } from './policy.ts';
import { cleanHead, readCleanBody, type Head } from './sealed-response.ts';
import { secretsFor, unseal } from './seals.ts';

export interface EgressRequest {
  url: string;
  method: string;
  headers: [string, string][];
  body: Uint8Array | undefined;
  redirect: 'follow' | 'manual' | 'error';
  /** Counted after decompression. */
  maxResponseBytes: number;
  /** Told of the response's bytes as they arrive. It may throw a Fault to stop them. */
  onBytes?: (bytes: number) => void;
  signal: AbortSignal;
  /** Only for observers. */
  callId?: string;
}

export interface EgressResponse extends Head {
  /** Where the last redirect led. */
  url: string;
  redirected: boolean;
  status: number;
  /** Read it or abort the request: until then it holds its connection. */
  body: AsyncIterable<Buffer>;
}

interface RequestDeps {
  agentFor(policy: EgressPolicy, carriesSecret: boolean): Agent;
  watch: Watch;
}

interface Answer extends Head {
  status: number;
  source: Readable;
  encoding: string;
  /** Set when the host is one that is given a sealed secret. */
  exchange: Exchange | undefined;
}

const MAX_REDIRECTS = 10;

async function send(deps: RequestDeps, policy: EgressPolicy, hop: Hop & { signal: AbortSignal }): Promise<Answer> {
  const { url, method, body, signal } = hop;
  checkHop(hop);
  checkHost(policy, url.hostname);
  const secrets = await secretsFor(policy, url.hostname);
  const unsealed = secrets.length > 0 ? unseal(hop, secrets) : undefined;
  const path = url.pathname + (unsealed ?? url).search;
  const headers = (unsealed ?? hop).headers.flat();

  signal.throwIfAborted();
  const agent = deps.agentFor(policy, unsealed !== undefined);
  // undici notices an abort only once it has a socket, and a resolver can take far longer than the caller has.
  const response = await orAbort(agent.request({ origin: url.origin, path, method, headers, body, signal }), signal);
  if (response.statusCode === 401) for (const secret of secrets) secret.onRejected?.();
  const answer: Answer = {
    status: response.statusCode,
    statusText: response.statusText,
    headers: [],
    // A failure that comes before anyone reads must not end the process. A later reader still meets it.
    source: response.body.on('error', () => {}),
    encoding: String(response.headers['content-encoding'] ?? '').toLowerCase(),
    exchange: unsealed && { host: url.host, secrets, swaps: unsealed.swaps },
  };
  for (const [name, values = []] of Object.entries(response.headers)) {
    for (const value of Array.isArray(values) ? values : [values]) answer.headers.push([name, value]);
  }
  if (!answer.exchange) return answer;
  try {
    return { ...answer, ...(await cleanHead(answer, answer.exchange)) };
  } catch (error) {
    discard(answer.source);
    throw error;
  }
}

export async function request(deps: RequestDeps, policy: EgressPolicy, asked: EgressRequest): Promise<EgressResponse> {
  const { signal, callId, maxResponseBytes: maxBytes } = asked;
  let hop = firstHop(asked);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const { url, method } = hop;
    const attempt = { callId, method, host: url.host };
    const answer = await deps.watch(policy, attempt, send(deps, policy, { ...hop, signal }));
    const { status, statusText, headers, source, encoding, exchange } = answer;

    const isRedirect = asked.redirect !== 'manual' && REDIRECT_STATUSES.has(status);
    const location = isRedirect ? headers.find(([name]) => name === 'location')?.[1] : undefined;
    if (location === undefined) {
      const reading = { host: url.host, encoding, maxBytes, onBytes: asked.onBytes };
      const body = exchange ? readCleanBody(source, reading, exchange) : readBody(source, reading);
      return {
        url: url.origin + url.pathname + url.search,
        redirected: redirects > 0,
        status,
        statusText,
        headers,
        body,
      };
    }
    discard(source);
    if (asked.redirect === 'error') throw new Fault('egress_failed', `${url.host} answered with a redirect.`);
    hop = nextHop(hop, status, location);
  }
  throw new Fault('egress_failed', `The request was redirected more than ${MAX_REDIRECTS} times.`);
}
