// A connector that serves itself, against the same tool written on the official SDK.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { send } from '../e2e/http.ts';
import { serveOverHttp, toNodeArgs } from '../e2e/self-hosted.ts';
import { startPeer, type Contender } from './contenders.ts';
import { alternate, CONNECTIONS, ordersJob, round } from './measure.ts';
import type { Job } from './wrk.ts';

const STDIO_CALLS = 20_000;
const STDIO_ROUNDS = 7;
const CLIENT = { name: 'bench', version: '1' };

export function inModernEra(job: Job): Job {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientInfo': CLIENT,
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  const headers = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': job.method, 'mcp-name': 'find_orders' };
  return { ...job, params: { ...job.params, _meta }, headers };
}

async function beginSession(url: string): Promise<string> {
  const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: CLIENT };
  const body = { jsonrpc: '2.0', id: 0, method: 'initialize', params };
  const { headers } = await send('POST', url, { body, headers: { accept: 'application/json, text/event-stream' } });
  return String(headers.get('mcp-session-id'));
}

/** Calls a second with a fixed number in flight, after as many again to warm up. */
async function measureStdio(args: string[], { method, params, expected }: Job): Promise<number> {
  const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'inherit'], env: {} });
  let [sent, answered, startedAt] = [0, 0, 0];
  const call = (): boolean => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: sent++, method, params })}\n`);
  while (sent < CONNECTIONS) call();
  for await (const line of createInterface(child.stdout)) {
    if (!line.includes(expected)) throw new Error(`A wrong reply: ${line}`);
    if (++answered === STDIO_CALLS) startedAt = performance.now();
    if (sent < 2 * STDIO_CALLS) call();
    if (answered === 2 * STDIO_CALLS) break;
  }
  child.stdin.end();
  return (STDIO_CALLS * 1000) / (performance.now() - startedAt);
}

export async function run(): Promise<void> {
  const args = await toNodeArgs(join(import.meta.dirname, 'connectors/orders.ts'));
  await using served = await serveOverHttp(args);
  await using sdk1 = await startPeer('sdk-1');
  await using sdk2 = await startPeer('sdk-2');
  const ours: Contender = { ...served, name: 'ours', headers: {} };
  const inSession = { ...ours, headers: { 'mcp-session-id': await beginSession(ours.url) } };
  const job = ordersJob(5);

  const rows: Record<string, object> = {};
  const record = (name: string, own = NaN, peer = NaN): void => {
    rows[name] = { 'calls/s': round(own), 'official SDK': round(peer), ratio: round(own / peer, 2) };
  };
  for (const [name, own, peer, asked] of [
    ['HTTP 2026, against 2.6', ours, sdk2, inModernEra(job)],
    ['HTTP 2025, against 2.6', ours, sdk2, job],
    ['HTTP 2025 session, against 1.32', inSession, sdk1, job],
  ] as const) {
    const results = await alternate([own, peer], asked, { seconds: 2 });
    record(name, results.get(own)?.perSecond, results.get(peer)?.perSecond);
  }
  const peerArgs = [join(import.meta.dirname, 'peers/sdk-2-stdio.ts')];
  const [own, peer]: [number[], number[]] = [[], []];
  while (own.length < STDIO_ROUNDS) {
    own.push(await measureStdio(args, job));
    peer.push(await measureStdio(peerArgs, job));
  }
  record('stdio, against 2.6', ...[own, peer].map((rates) => rates.sort((a, b) => a - b)[STDIO_ROUNDS >> 1]));
  console.table(rows);
}
