import { LRUCache } from 'lru-cache';
import { Agent } from 'undici';
import type { Dialer } from './dial.ts';
import { endpointOf } from './hops.ts';
import type { EgressPolicy } from './policy.ts';

const MAX_AGENTS = 5000;
const MAX_IDLE_MS = 30_000;

const dialFailures = new WeakSet<object>();

/** Whether a request failed for want of a connection, so that none of it was sent. */
export function neverLeft(error: unknown): boolean {
  return error instanceof Error && (dialFailures.has(error) || neverLeft(error.cause));
}

/**
 * An address is judged once, when its connection is made. So a kept connection serves only the tenant and server that
 * made it, and only while everything that it was judged by stays the same.
 */
export function createAgents(dialer: Dialer): (policy: EgressPolicy, carriesSecret: boolean) => Agent {
  // A forgotten agent finishes its requests, and its connections then close as idle.
  const agents = new LRUCache<string, Agent>({ max: MAX_AGENTS });
  const keys = new WeakMap<EgressPolicy, string>();

  function createAgent(policy: EgressPolicy): Agent {
    return new Agent({
      connect(origin, callback) {
        dialer.dial(policy, endpointOf(origin)).then(
          (socket) => callback(null, socket),
          (error: Error) => (dialFailures.add(error), callback(error, null)),
        );
      },
      allowH2: false,
      keepAliveMaxTimeout: MAX_IDLE_MS,
      // The caller's signal is the only deadline, since a call may outlast undici's own 300 s.
      headersTimeout: 0,
      bodyTimeout: 0,
    });
  }

  return (policy, carriesSecret) => {
    const { tenantId, serverId, openings, certificate } = policy;
    const allowsPlaintext = policy.allowsPlaintext === true && !carriesSecret;
    const policyKey = keys.get(policy) ?? JSON.stringify([tenantId, serverId, openings, certificate?.id]);
    keys.set(policy, policyKey);
    const key = policyKey + String(allowsPlaintext);
    const known = agents.get(key);
    if (known) return known;
    // Hosts are checked for each request, and an agent has no need to keep secrets alive.
    const agent = createAgent({ tenantId, serverId, openings, certificate, allowsPlaintext, allowHosts: null });
    agents.set(key, agent);
    return agent;
  };
}
