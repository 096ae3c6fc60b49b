import { compilePatterns, type EventFields, type Keyring, type Policy } from '@fusegate/platform';
import type { Offer } from './catalog.ts';
import type { Agent } from './auth/agent.ts';
import type { Server } from './directory/servers.ts';
import type { Finding } from './policy/dlp/screen.ts';
import type { Ask } from './resolve.ts';
import { stopsOf, type Stop } from './virtual/route.ts';

const EVENT_TYPES = {
  'tools/call': 'tool.call',
  'prompts/get': 'prompt.get',
  'resources/read': 'resource.read',
  'completion/complete': 'completion.complete',
};

/** A name that no tool has is the caller's invention, of any length. */
const MAX_NAME_CHARS = 200;
const MAX_VALUE_CHARS = 1000;
const TOKEN = /fg_[a-z]+_[0-9a-f]{64}/;

type CallEvent = EventFields & {
  outcome: string;
  serverId: string;
  principal: Pick<Agent['principal'], 'kind' | 'id' | 'name'>;
};

const auditedByOffer = new WeakMap<Offer, { policy: Policy; fields: string[] }>();

function auditedFields(policy: Policy, offer: Offer): string[] {
  const known = auditedByOffer.get(offer);
  if (known?.policy === policy) return known.fields;
  const fields = policy.auditedArguments
    .filter(({ tools }) => compilePatterns(tools)(offer))
    .flatMap((rule) => rule.fields);
  auditedByOffer.set(offer, { policy, fields });
  return fields;
}

function valueAt(root: unknown, path: string): unknown {
  const step = (value: unknown, name: string): unknown =>
    typeof value === 'object' && value !== null && Object.hasOwn(value, name) ? Reflect.get(value, name) : undefined;
  return path.split('.').reduce(step, root);
}

function toRecorded(value: unknown): unknown {
  const json = JSON.stringify(value);
  if (json.length > MAX_VALUE_CHARS) return `[omitted: ${Buffer.byteLength(json)} bytes]`;
  return TOKEN.test(json) ? '[withheld: a token]' : value;
}

function toMember({ server, offer }: Stop): { serverId: string; tool: string } {
  return { serverId: server.id, tool: offer.name };
}

export interface CallFacts {
  callId: string;
  agent: Agent;
  server: Server;
  address: string | undefined;
  ask: Ask;
}

/** What the audit log is told of one call. Arguments, a URI among them, appear as a digest, unless an admin named them. */
export class CallRecord {
  readonly argumentsJson: string;
  readonly argumentsDigest: string;
  readonly findings: Finding[] = [];
  offer: Offer | undefined;
  /** Whether the DLP rules have gone through all of the arguments. */
  isScreened = false;
  /** The request that a person must decide, and who approved it. */
  callApproval: { id: string; approver?: { id: string; name: string } } | undefined;
  readonly #facts: CallFacts;
  readonly #startedAtMs = performance.now();

  constructor(keyring: Keyring, facts: CallFacts) {
    const { ask, server } = facts;
    this.#facts = facts;
    this.argumentsJson = JSON.stringify(ask.method === 'tools/call' ? ask.arguments : ask);
    this.argumentsDigest = keyring.digestArguments(server.tenantId, this.argumentsJson);
  }

  #auditedArguments(stops: Stop[]): object | undefined {
    const { ask } = this.#facts;
    if (!('arguments' in ask)) return undefined;
    // What DLP keeps from a connector must not reach the log either, nor what it has not looked at.
    const isWithheld =
      stops.some(({ server }) => server.dlp.arguments) &&
      (!this.isScreened || this.findings.some((found) => found.in === 'arguments'));
    const paths = stops.flatMap(({ server, offer }) => auditedFields(server.policy, offer));
    const entries = paths.flatMap((path) => {
      const value = valueAt(ask.arguments, path);
      return value === undefined ? [] : [[path, isWithheld ? '[withheld: DLP]' : toRecorded(value)]];
    });
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }

  started(): EventFields {
    return { ...this.finished(''), type: 'tool.started', outcome: undefined, durationMs: undefined };
  }

  /** The sealer relies on this order: what calls have in common, then `callId`, then `durationMs`. */
  finished(outcome: string): CallEvent {
    const { callId, agent, server, address, ask } = this.#facts;
    const { kind, id, name } = agent.principal;
    const stops = this.offer ? stopsOf(server, this.offer) : [];
    const isAudited = stops.some((stop) => stop.server.policy.auditedArguments.length > 0);
    const isNamed = ask.method === 'tools/call' || ask.method === 'prompts/get';
    return {
      type: EVENT_TYPES[ask.method],
      tenantId: server.tenantId,
      serverId: server.id,
      deploymentId: (stops.at(-1)?.server ?? server).release?.id,
      tool: this.offer?.name ?? (isNamed ? ask.key.slice(0, MAX_NAME_CHARS) : undefined),
      members: stops.length > 1 ? stops.slice(1).map(toMember) : undefined,
      verb: this.offer?.verb,
      principal: { kind, id, name },
      connectionId: agent.connectionId,
      address,
      outcome,
      refused: undefined,
      callId,
      durationMs: Math.round((performance.now() - this.#startedAtMs) * 10) / 10,
      argumentsDigest: this.argumentsDigest,
      arguments: isAudited ? this.#auditedArguments(stops) : undefined,
      dlp: this.findings.length > 0 ? this.findings : undefined,
      callApproval: this.callApproval,
    };
  }
}
