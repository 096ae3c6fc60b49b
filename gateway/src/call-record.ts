import type { EventFields, Keyring } from '@fusegate/platform';
import type { Offer } from './catalog.ts';
import type { Agent } from './auth/agent.ts';
import type { Server } from './directory/servers.ts';
import type { Finding } from './policy/dlp/screen.ts';
import type { Ask } from './resolve.ts';

const EVENT_TYPES = {
  'tools/call': 'tool.call',
  'prompts/get': 'prompt.get',
  'resources/read': 'resource.read',
  'completion/complete': 'completion.complete',
};

export interface CallFacts {
  callId: string;
  agent: Agent;
  server: Server;
  address: string | undefined;
  ask: Ask;
}

/** What the audit log is told of one call. Arguments, a URI among them, appear only as a digest. */
export class CallRecord {
  readonly argumentsJson: string;
  readonly argumentsDigest: string;
  readonly findings: Finding[] = [];
  offer: Offer | undefined;
  readonly #facts: CallFacts;
  readonly #startedAtMs = performance.now();

  constructor(keyring: Keyring, facts: CallFacts) {
    const { ask, server } = facts;
    this.#facts = facts;
    this.argumentsJson = JSON.stringify(ask.method === 'tools/call' ? ask.arguments : ask);
    this.argumentsDigest = keyring.digestArguments(server.tenantId, this.argumentsJson);
  }

  started(): EventFields {
    return { ...this.finished(''), type: 'tool.started', outcome: undefined, durationMs: undefined };
  }

  /** The sealer relies on this order: what calls have in common, then `callId`, then `durationMs`. */
  finished(outcome: string): EventFields & { outcome: string } {
    const { callId, agent, server, address, ask } = this.#facts;
    const { kind, id, name } = agent.principal;
    const isNamed = ask.method === 'tools/call' || ask.method === 'prompts/get';
    return {
      type: EVENT_TYPES[ask.method],
      tenantId: server.tenantId,
      serverId: server.id,
      deploymentId: server.release?.id,
      tool: this.offer?.name ?? (isNamed ? ask.key : undefined),
      verb: this.offer?.verb,
      principal: { kind, id, name },
      connectionId: agent.connectionId,
      address,
      outcome,
      refused: undefined,
      callId,
      durationMs: Math.round((performance.now() - this.#startedAtMs) * 10) / 10,
      argumentsDigest: this.argumentsDigest,
      dlp: this.findings.length > 0 ? this.findings : undefined,
    };
  }
}
