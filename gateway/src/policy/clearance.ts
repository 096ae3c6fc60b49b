import type { Gate } from '@fusegate/platform';
import type { Offer } from '../catalog.ts';
import type { Agent } from '../auth/agent.ts';
import type { Server } from '../directory/servers.ts';
import { routeOf, type Route } from '../virtual/route.ts';
import { completionLimit, withoutTwins } from './limits.ts';

/** Calls with one key pass the same limits, and are admitted together. */
export interface KeyedGate extends Gate {
  key: string;
}

/** What policy says of one principal's use of one offer. */
export type Clearance =
  | { kind: 'forbidden' }
  | { kind: 'closed'; reason: string }
  | { kind: 'allowed'; route: Route; gate: KeyedGate; completionGate: KeyedGate };

function decide(agent: Agent, server: Server, offer: Offer): Clearance {
  if (!agent.mayCall(offer)) return { kind: 'forbidden' };
  const { tenantId } = server;
  const { id } = agent.principal;
  const reason = server.whyClosed(id, offer);
  if (reason) return { kind: 'closed', reason };
  const gateOf = (limits: Gate['limits']): KeyedGate => ({ tenantId, limits, key: JSON.stringify([tenantId, limits]) });
  return {
    kind: 'allowed',
    route: routeOf(server, offer),
    gate: gateOf(withoutTwins([...agent.limits, ...server.limitsFor(id, offer)])),
    completionGate: gateOf([completionLimit(id)]),
  };
}

// Agents and servers are immutable and are replaced when anything changes, so an answer holds while both are the same.
const decided = new WeakMap<Agent, WeakMap<Server, Map<Offer, Clearance>>>();

export function clear(agent: Agent, server: Server, offer: Offer): Clearance {
  let servers = decided.get(agent);
  if (!servers) decided.set(agent, (servers = new WeakMap()));
  let offers = servers.get(server);
  if (!offers) servers.set(server, (offers = new Map()));
  let clearance = offers.get(offer);
  if (!clearance) offers.set(offer, (clearance = decide(agent, server, offer)));
  return clearance;
}
