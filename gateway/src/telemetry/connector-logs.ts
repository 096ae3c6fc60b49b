// Decides what goes into a server's log. The sandbox, the egress guard and the call path have each masked the
// server's secrets in what they report; a capture is masked here.
import type { Keyring } from '@fusegate/platform';
import type { EgressEvent } from '@fusegate/platform/egress';
import { sealCapture } from '@fusegate/platform/telemetry';
import type { ConnectorOutput } from '@fusegate/sandbox';
import type { StoredLogLine } from '@fusegate/sdk/contracts';
import type { CallRequest } from '../call-path.ts';
import type { Order } from '../resolve.ts';
import type { Verdict } from '../verdict.ts';
import { runnerOf, serversOn } from '../virtual/route.ts';
import type { LogSource, LogStore } from './log-store.ts';

const MAX_CAPTURED_CHARS = 32_000;
const MAX_REASON_CHARS = 2000;
/** Such as the one that we sign for a caller, which a connector that prints its headers would leave here. */
const JWT = /(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]+/g;

export interface ConnectorLogs {
  noteOutput(this: void, output: ConnectorOutput): void;
  noteRequest(this: void, event: EgressEvent): void;
  /** For a call that was sent to the connector. */
  noteCall(request: CallRequest, order: Order, verdict: Verdict): void;
}

function maskTokens(text: string): string {
  return text.replace(JWT, '[REDACTED]');
}

function resultOf(verdict: Verdict): unknown {
  if ('result' in verdict) return verdict.result;
  if ('fault' in verdict) return { error: { code: verdict.fault.code, message: verdict.fault.message } };
  return 'error' in verdict ? { error: verdict.error } : { inputRequests: verdict.inputRequests };
}

export function createConnectorLogs(deps: { store: LogStore; keyring: Keyring; now: () => number }): ConnectorLogs {
  const { store, keyring, now } = deps;

  function add(source: LogSource, line: Omit<StoredLogLine, 'time'>): void {
    store.add(source, { lane: line.level === 'error' ? 'errors' : 'output', callId: line.callId }, () =>
      JSON.stringify({ time: new Date(now()).toISOString(), ...line, text: maskTokens(line.text) }),
    );
  }

  /** What the connector was given and what the client was told, both after the server's DLP rules. */
  function capture(
    source: LogSource,
    { callId, server, ask }: CallRequest,
    { method, params }: Order,
    verdict: Verdict,
  ): void {
    store.add(source, { lane: 'captures', callId }, () => {
      const json = JSON.stringify(method === 'tools/call' ? params.arguments : params);
      const given = runnerOf(server, ask).release?.mask?.(json) ?? json;
      const result = JSON.stringify(resultOf(verdict));
      const kept = { arguments: given.slice(0, MAX_CAPTURED_CHARS), result: result.slice(0, MAX_CAPTURED_CHARS) };
      const truncated = Math.max(given.length, result.length) > MAX_CAPTURED_CHARS;
      return JSON.stringify({ callId, sealed: sealCapture(keyring, { ...source, callId }, { ...kept, truncated }) });
    });
  }

  return {
    noteOutput({ tenantId, serverId, bundleHash, ...line }) {
      add({ tenantId, serverId }, line.text.includes('connector.js:') ? { ...line, bundleHash } : line);
    },

    noteRequest({ tenantId, serverId, callId, method, host, outcome, status, ...event }) {
      if (!serverId) return;
      const durationMs = Math.round(event.durationMs * 10) / 10;
      const request = { method, host, outcome, status, durationMs };
      const level = outcome !== 'ok' ? 'error' : (status ?? 0) >= 400 ? 'warn' : 'info';
      const text = `${method} ${host} ${status ?? outcome} in ${durationMs} ms`;
      add({ tenantId, serverId }, { callId, source: 'request', level, text, request });
    },

    noteCall(request, order, verdict) {
      for (const server of serversOn(request.server, request.ask)) {
        const source = { tenantId: server.tenantId, serverId: server.id };
        if ('fault' in verdict) {
          const { code, message } = verdict.fault;
          const level = code === 'cancelled' ? 'warn' : 'error';
          const text = `${code}: ${message.slice(0, MAX_REASON_CHARS)}`;
          add(source, { callId: request.callId, source: 'gateway', level, text });
        }
        if (server.captureUntilMs !== undefined && now() < server.captureUntilMs)
          capture(source, request, order, verdict);
      }
    },
  };
}
