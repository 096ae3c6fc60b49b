// The 2025 protocol expects a server to remember its client. No node does: the session id spells out the client's
// capabilities, and its log level and subscriptions are on the shelf. An id is never required and grants nothing.
import { hash, randomUUID } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isRecord } from '@fusegate/sdk/contracts';
import type { Agent } from '../auth/agent.ts';

/** One bit each, by position. */
const CAPABILITIES = ['elicitation', 'elicitation.form', 'elicitation.url', 'sampling', 'sampling.tools', 'roots'];
const SESSION_ID = /^[0-9a-f-]{36}\.(\d{1,2})$/;

function toCapabilities(bits: number): Record<string, Record<string, object>> {
  const capabilities: Record<string, Record<string, object>> = {};
  for (const [bit, path] of CAPABILITIES.entries()) {
    const [name = '', member] = path.split('.');
    if (bits & (1 << bit)) capabilities[name] = { ...capabilities[name], ...(member && { [member]: {} }) };
  }
  return capabilities;
}

const BY_BITS = Array.from({ length: 1 << CAPABILITIES.length }, (_, bits) => toCapabilities(bits));

export function mintSessionId(capabilities: unknown): string {
  const has = (path: string): boolean =>
    isRecord(path.split('.').reduce((at, key) => (isRecord(at) ? at[key] : undefined), capabilities));
  return `${randomUUID()}.${CAPABILITIES.reduce((bits, path, bit) => bits | (Number(has(path)) << bit), 0)}`;
}

export interface Session {
  id: string;
  capabilities: Record<string, unknown> | undefined;
}

export function readSession(headers: IncomingHttpHeaders): Session | undefined {
  const match = SESSION_ID.exec(headers['mcp-session-id']?.toString() ?? '');
  return match ? { id: match[0], capabilities: BY_BITS[Number(match[1])] } : undefined;
}

/** Names a client across nodes. Another principal that presents the same session id is another client. */
export function clientKey({ serverId, principal }: Agent, session: Session | undefined): string {
  return hash('sha256', JSON.stringify([serverId, principal.id, session?.id]), 'base64url');
}
