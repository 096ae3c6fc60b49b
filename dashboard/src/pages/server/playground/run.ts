// The browser is the agent: it calls the server's own MCP endpoint, with a short-lived token for the person.
import { call, type Output } from '../../../api/client.ts';

type Pass = Output<'POST /servers/{serverId}/playground'>;

export interface Block {
  type: string;
  text?: string;
}

export interface Run {
  callId: string | null;
  durationMs: number;
  result?: { content?: Block[]; structuredContent?: unknown; isError?: boolean };
  /** Why the gateway did not run it. */
  refusal?: string;
}

const MARGIN_MS = 30_000;

/** In memory only. */
const passes = new Map<string, Pass>();

async function getPass(serverId: string): Promise<Pass> {
  const kept = passes.get(serverId);
  if (kept && Date.parse(kept.expiresAt) - Date.now() > MARGIN_MS) return kept;
  const pass = await call('POST /servers/{serverId}/playground', { serverId });
  passes.set(serverId, pass);
  return pass;
}

export async function runTool(serverId: string, params: { name: string; arguments: object }): Promise<Run> {
  const { url, token } = await getPass(serverId);
  const startedAtMs = performance.now();
  const response = await fetch(url, {
    method: 'POST',
    credentials: 'omit',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', accept: 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }),
  }).catch(() => {
    throw new Error('No answer came, so the tool may or may not have run. The audit log will say.');
  });
  if (response.status === 401 || response.status === 403) passes.delete(serverId);
  const { result, error, message } = await response.json().catch(() => ({}));
  return {
    callId: response.headers.get('fusegate-call-id'),
    durationMs: Math.round(performance.now() - startedAtMs),
    result,
    refusal: result ? undefined : (error?.message ?? message ?? `The answer was HTTP ${response.status}.`),
  };
}
