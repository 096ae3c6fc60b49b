// Sets up the two sides of a row. Each gives one reply that is compared whole; under load, the end of every reply is.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { withTools } from '../../e2e/bundles.ts';
import { send } from '../../e2e/http.ts';
import { serveOverHttp, toNodeArgs } from '../../e2e/self-hosted.ts';
import { initialize, startPeer } from '../contenders.ts';
import { CONNECTIONS, inModernEra } from '../measure.ts';
import { drive, headersFor, type Endpoint, type Job } from '../wrk.ts';
import type { Rig } from './rig.ts';
import type { Row } from './rows.ts';
import { describeTool } from './work.ts';

/** Runs for so long, and gives the replies a second. */
export type Side = (seconds: number) => Promise<number>;

const LARGE_CHARS = 500_000;
const CONNECTIONS_WHEN_LARGE = 8;

export function withReports(count: number): { source: string } {
  return withTools(
    ...Array.from({ length: count }, (_, index) => {
      const { name, description } = describeTool(index);
      return `f.query('${name}').describe('${description}').withString('customer').withNumber('limit').handle(() => '')`;
    }),
  );
}

function jobOf({ ask, isModern }: Row): Job {
  const job =
    'listed' in ask
      ? { method: 'tools/list', params: {}, expected: describeTool(ask.listed - 1).description }
      : {
          method: 'tools/call',
          params: { name: ask.tool, arguments: ask.args },
          expected: JSON.stringify(ask.text.slice(-200).toWellFormed()).slice(10),
        };
  return isModern ? inModernEra(job) : job;
}

function connectionsFor({ ask }: Row): number {
  return 'text' in ask && ask.text.length > LARGE_CHARS ? CONNECTIONS_WHEN_LARGE : CONNECTIONS;
}

function checkWhole({ ask }: Row, reply: string): void {
  const { result } = JSON.parse(/^(?:data: )?(\{.*)$/m.exec(reply)?.[1] ?? '{}');
  const isRight = 'listed' in ask ? result?.tools.length === ask.listed : result?.content[0].text === ask.text;
  if (!isRight) throw new Error(`A wrong reply: ${reply.slice(0, 1000)}`);
}

async function overHttp(endpoint: Endpoint, row: Row): Promise<Side> {
  const job = jobOf(row);
  const body = { jsonrpc: '2.0', id: 1, method: job.method, params: job.params };
  checkWhole(row, (await send('POST', endpoint.url, { body, headers: headersFor(endpoint, job) })).text);
  return async (seconds) => {
    const load = await drive(endpoint, job, { seconds, connections: connectionsFor(row) });
    return load.good / load.seconds;
  };
}

function overStdio(opened: AsyncDisposableStack, args: string[], row: Row): Side {
  const { method, params, expected } = jobOf(row);
  const env = { BENCH_PEER: JSON.stringify({ tool: 'tool' in row.ask && row.ask.tool }) };
  const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'inherit'], env });
  opened.defer(() => void child.stdin.end());
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  let [sent, answered] = [0, 0];
  const call = (): boolean => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: sent++, method, params })}\n`);
  return async (seconds) => {
    const [before, startedAtMs] = [answered, performance.now()];
    for (let count = connectionsFor(row); count > 0; count--) call();
    while (answered < sent) {
      const { value: line = '' } = await lines.next();
      if (answered++ === 0 || !line.includes(expected)) checkWhole(row, line);
      if (performance.now() < startedAtMs + seconds * 1000) call();
    }
    return ((answered - before) * 1000) / (performance.now() - startedAtMs);
  };
}

/** So that no sealing is left to slow the peer's round. */
function thenSealed({ fusegate }: Rig, side: Side): Side {
  return async (seconds) => {
    const rate = await side(seconds);
    for (let last, size = await fusegate.sealed?.(); size !== last; size = await fusegate.sealed?.()) {
      last = size;
      await sleep(200);
    }
    return rate;
  };
}

/** What it starts ends with `opened`. */
export async function startSides(rig: Rig, row: Row, opened: AsyncDisposableStack): Promise<[ours: Side, peer?: Side]> {
  const { ask, target, connector = 'features' } = row;
  const entry = join(import.meta.dirname, `../connectors/${connector}.ts`);
  const peerKind = row.peer ?? (row.isModern ? 'sdk-2' : 'sdk-1');
  async function withPeer(ours: Side, jwt?: { audience: string; token: string }): Promise<[Side, Side?]> {
    if (peerKind === 'none') return [ours];
    const settings = {
      ...('listed' in ask ? ask : { tool: ask.tool }),
      jwt: jwt && { issuer: rig.issuer, audience: jwt.audience },
    };
    return [ours, await overHttp(opened.use(await startPeer(peerKind, settings, jwt?.token)), row)];
  }

  if (target) {
    const args = await toNodeArgs(entry);
    const peerArgs = [join(import.meta.dirname, '../peers/sdk-2-stdio.ts')];
    if (target === 'stdio') return [overStdio(opened, args, row), overStdio(opened, peerArgs, row)];
    const { url } = opened.use(await serveOverHttp(args));
    const headers: Endpoint['headers'] = target === 'session' ? { 'mcp-session-id': await initialize(url) } : {};
    return await withPeer(await overHttp({ url, headers }, row));
  }
  const server = await rig.deploy('listed' in ask ? withReports(ask.listed) : { entry }, row.secrets);
  if (row.policy) await rig.api('PUT', `/servers/${server.id}/policy`, row.policy);
  const jwt = row.hasJwt && { audience: server.url, token: await rig.admitJwt(server) };
  const headers = { authorization: `Bearer ${jwt?.token ?? server.token}` };
  return await withPeer(thenSealed(rig, await overHttp({ url: server.url, headers }, row)), jwt);
}
