// The way from the server that was called to the one that runs the call. Unless the first is virtual, they are the same.
import { compilePatterns, type Policy } from '@fusegate/platform';
import type { Offer } from '../catalog.ts';
import type { Server } from '../directory/servers.ts';
import { compileScreen } from '../policy/dlp/screen.ts';
import type { Ask } from '../resolve.ts';

/** A server on the way, and the offer under the name that it has there. */
export interface Stop {
  server: Server;
  offer: Offer;
}

export interface Route {
  /** From the server that was called. */
  stops: Stop[];
  /** The hosted or remote server at the end. */
  last: Stop;
  /** That server, under the DLP rules of every stop and the strictest of their timeouts and failure guards. */
  runner: Server;
}

type Rules = Pick<Server, 'policy' | 'dlp'>;

export function nextStop(server: Server, { origin }: Offer): Stop | undefined {
  const member = origin && server.members?.get(origin.prefix)?.server;
  return member && { server: member, offer: origin.offer };
}

export function stopsOf(server: Server, offer: Offer): Stop[] {
  const next = nextStop(server, offer);
  return next ? [{ server, offer }, ...stopsOf(next.server, next.offer)] : [{ server, offer }];
}

export function lastStop(server: Server, offer: Offer): Stop {
  const next = nextStop(server, offer);
  return next ? lastStop(next.server, next.offer) : { server, offer };
}

/** Nothing unless a virtual server is asked for a tool that it has. */
export function firstStop(server: Server, ask: Ask): Stop | undefined {
  const offer = server.members && ask.method === 'tools/call' && server.catalog.find('tool', ask.key);
  return offer ? { server, offer } : undefined;
}

export function serversOn(server: Server, ask: Ask): Server[] {
  const first = firstStop(server, ask);
  return first ? stopsOf(server, first.offer).map((stop) => stop.server) : [server];
}

export function runnerOf(server: Server, ask: Ask): Server {
  const first = firstStop(server, ask);
  return first ? lastStop(server, first.offer).server : server;
}

function isCut({ server, offer }: Stop, now: Server): boolean {
  const next = nextStop(server, offer);
  if (!next || !offer.origin) return false;
  const member = now.members?.get(offer.origin.prefix);
  if (member?.server?.id !== next.server.id) return true;
  const { tools = ['*'] } = member.setting;
  return !compilePatterns(tools)(next.offer) || isCut(next, member.server);
}

/**
 * Whether a running call has lost its way: a member on it has been deleted, taken out or closed, or its tool is no
 * longer chosen. `now` is the first stop's server, read again.
 */
export function isWithdrawn(first: Stop, now: Server, principalId: string): boolean {
  return isCut(first, now) || now.whyClosed(principalId, first.offer) !== undefined;
}

/** The rules are applied as one list, so that one server's redaction hides nothing from another's rule. */
function joinRules(outer: Policy, inner: Policy): Rules {
  const dlp = [...new Map([...inner.dlp, ...outer.dlp].map((rule) => [JSON.stringify(rule), rule])).values()];
  const bounds = [outer.maxRepeatedFailures, inner.maxRepeatedFailures].filter((bound) => bound > 0);
  return {
    policy: {
      ...inner,
      dlp,
      circuitBreaker: outer.circuitBreaker || inner.circuitBreaker,
      maxRepeatedFailures: bounds.length > 0 ? Math.min(...bounds) : 0,
    },
    dlp: { arguments: compileScreen(dlp, 'arguments'), results: compileScreen(dlp, 'results') },
  };
}

// A policy outlives the renewals of its server, and compiling patterns is slow.
const joined = new WeakMap<Policy, WeakMap<Policy, Rules>>();

function within(outer: Server, inner: Server): Server {
  let byInner = joined.get(outer.policy);
  if (!byInner) joined.set(outer.policy, (byInner = new WeakMap()));
  let rules = byInner.get(inner.policy);
  if (!rules) byInner.set(inner.policy, (rules = joinRules(outer.policy, inner.policy)));
  return { ...inner, ...rules, timeoutMs: Math.min(outer.timeoutMs, inner.timeoutMs) };
}

export function routeOf(server: Server, offer: Offer): Route {
  const stop = { server, offer };
  const next = nextStop(server, offer);
  if (!next) return { stops: [stop], last: stop, runner: server };
  const { stops, last, runner } = routeOf(next.server, next.offer);
  return { stops: [stop, ...stops], last, runner: within(server, runner) };
}
