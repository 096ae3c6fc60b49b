// A 2025 client needs a session to be asked for input, or to hear log messages and updates. A session is only ever a
// convenience: a request that names none we know, as after a restart, is served without one.
import {
  isInitializeRequest,
  WebStandardStreamableHTTPServerTransport,
  type Server,
} from '@modelcontextprotocol/server';
import type { Admitted } from './http-guard.ts';

export const MAX_SESSIONS = 1000;

function keyOf({ principal }: Admitted, sessionId: string): string {
  // The principal is part of the key, so that a leaked id is of no use to anyone else.
  return JSON.stringify([principal.tenantId, principal.id, sessionId]);
}

export class Sessions {
  /** Least recently used first. */
  private readonly transports = new Map<string, WebStandardStreamableHTTPServerTransport>();

  find(admitted: Admitted): WebStandardStreamableHTTPServerTransport | undefined {
    const sessionId = admitted.request.headers.get('mcp-session-id');
    if (sessionId === null) return undefined;
    const key = keyOf(admitted, sessionId);
    const transport = this.transports.get(key);
    if (transport) {
      this.transports.delete(key);
      this.transports.set(key, transport);
    }
    return transport;
  }

  /** A new session, if the request is a handshake. Past the cap, the one that has been idle longest ends. */
  async begin(admitted: Admitted, open: () => Server): Promise<WebStandardStreamableHTTPServerTransport | undefined> {
    // The first test spares every other request the cost of the second.
    if (Reflect.get(Object(admitted.body), 'method') !== 'initialize' || !isInitializeRequest(admitted.body))
      return undefined;
    const sessionId = crypto.randomUUID();
    const key = keyOf(admitted, sessionId);
    const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => sessionId });
    transport.onclose = () => this.transports.delete(key);
    await open().connect(transport);
    this.transports.set(key, transport);
    if (this.transports.size > MAX_SESSIONS) await this.transports.values().next().value?.close();
    return transport;
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.transports.values(), (transport) => transport.close()));
  }
}
