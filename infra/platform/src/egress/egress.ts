// The one way out for every connection whose destination a tenant chooses.
import type { Socket } from 'node:net';
import { createAgents } from './agents.ts';
import { createDialer, type Dialing, type DialSettings } from './dial.ts';
import { toEgressFault } from './failure.ts';
import { createFetch, type FetchLimits } from './fetch.ts';
import { createWatch, type EgressObserver } from './observe.ts';
import type { Endpoint } from './permit.ts';
import type { EgressPolicy } from './policy.ts';
import { request, type EgressRequest, type EgressResponse } from './request.ts';

/** Each fails with a Fault: `egress_denied` for a refusal, else `egress_failed` or `request_limit_exceeded`. */
export interface Egress {
  request(policy: EgressPolicy, request: EgressRequest): Promise<EgressResponse>;
  /** A standard `fetch`, for libraries and for the platform's own requests. */
  fetchFor(policy: EgressPolicy, limits?: FetchLimits): typeof fetch;
  /** A connected socket, with its TLS verified if `isEncrypted`. The caller closes it, and bounds what it reads. */
  connect(policy: EgressPolicy, dialing: Dialing): Promise<Socket>;
  /** Fails as a connection would be refused now, without making one: for an early answer when a URL is saved. */
  check(policy: EgressPolicy, endpoint: Endpoint): Promise<void>;
  observe(observer: EgressObserver): void;
  close(): Promise<void>;
}

export function createEgress(settings: DialSettings): Egress {
  const dialer = createDialer(settings);
  const observers: EgressObserver[] = [];
  const deps = { agentFor: createAgents(dialer), watch: createWatch(observers) };
  return {
    request: (policy, asked) => request(deps, policy, asked),
    fetchFor: (policy, limits) => createFetch((asked) => request(deps, policy, asked), limits),
    connect: (policy, dialing) =>
      deps.watch(policy, { method: 'CONNECT', host: `${dialing.host}:${dialing.port}` }, dialer.dial(policy, dialing)),
    async check(policy, endpoint) {
      await dialer
        .permit(policy, endpoint)
        .catch((error: unknown) => Promise.reject(toEgressFault(error, endpoint.host)));
    },
    observe: (observer) => void observers.push(observer),
    close: async () => dialer.close(),
  };
}
