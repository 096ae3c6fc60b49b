// What an approval covers. Two calls share one only when their fingerprints are equal.
import type { Keyring } from '@fusegate/platform';
import { canonicalJson, Fault, type Principal } from '@fusegate/sdk/contracts';
import type { CallFacts } from '../call-record.ts';
import type { Release } from '../directory/release.ts';
import type { Order } from '../resolve.ts';
import type { Route } from '../virtual/route.ts';
import type { Terms } from './terms.ts';

/** Nobody reads more than this before they approve. */
const MAX_ARGUMENTS_BYTES = 64 * 1024;

/** A call that policy has let through, with its arguments as DLP left them. */
export interface ClearedCall {
  route: Route;
  release: Release;
  order: Order;
}

export interface Subject {
  tenantId: string;
  serverId: string;
  tool: string;
  route: { serverId: string; serverName: string; tool: string }[];
  deploymentId: string;
  principal: Principal;
  terms: Terms;
  /** As they will run. */
  argumentsJson: string;
  isRedacted: boolean;
  fingerprint: string;
  /** With those that it had under earlier master keys. */
  fingerprints: string[];
}

function toArgumentsJson(holder: object): string {
  const given = 'arguments' in holder ? holder.arguments : {};
  if (Buffer.byteLength(JSON.stringify(given)) <= MAX_ARGUMENTS_BYTES) return canonicalJson(given);
  const message = `A person must read this call's arguments to approve it, so they may take ${MAX_ARGUMENTS_BYTES} bytes at most. Nothing ran. Send less.`;
  throw new Fault('too_large', message);
}

export function subjectOf(
  keyring: Keyring,
  { agent: { principal }, server, ask }: CallFacts,
  { route, release, order, terms }: ClearedCall & { terms: Terms },
): Subject {
  const { tenantId } = server;
  const sentJson = toArgumentsJson(ask);
  const argumentsJson = toArgumentsJson(order.params);
  const stops = route.stops.map((stop) => ({
    serverId: stop.server.id,
    serverName: stop.server.name,
    tool: stop.offer.name,
  }));
  // With who may approve, so that a rule made stricter is not met by what was approved before.
  const covered = JSON.stringify([
    'call approval',
    [principal.kind, principal.id],
    stops.map(({ serverId, tool }) => [serverId, tool]),
    // Two upstreams that offer the same are one deployment.
    [release.id, release.upstream?.url],
    [terms.approverRole, terms.allowSelf],
    [sentJson, argumentsJson],
  ]);
  return {
    tenantId,
    serverId: server.id,
    tool: stops[0]?.tool ?? ask.key,
    route: stops,
    deploymentId: release.id,
    principal,
    terms,
    argumentsJson,
    isRedacted: sentJson !== argumentsJson,
    fingerprint: keyring.digestArguments(tenantId, covered),
    fingerprints: keyring.digestUnderEveryKey(tenantId, covered),
  };
}
