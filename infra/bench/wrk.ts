import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

/** One JSON-RPC request, and a piece of text that every right answer holds. */
export interface Job {
  method: string;
  params: object;
  expected: string;
  headers?: Record<string, string>;
}

export interface Endpoint {
  url: string;
  headers: Record<string, string>;
}

export interface Load {
  good: number;
  seconds: number;
  p50Ms: number;
  p99Ms: number;
}

interface Driving {
  seconds: number;
  connections: number;
  onAnswered?: (count: number) => void;
}

export function headersFor(endpoint: Endpoint, job: Job): Record<string, string> {
  return {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    'mcp-protocol-version': '2025-11-25',
    ...endpoint.headers,
    ...job.headers,
  };
}

/** Throws unless every reply was right. */
export async function drive(
  endpoint: Endpoint,
  job: Job,
  { seconds, connections, onAnswered }: Driving,
): Promise<Load> {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-bench-'));
  const body = join(folder.path, 'body.json');
  await writeFile(
    body,
    `{"jsonrpc":"2.0","id":__ID__,${JSON.stringify({ method: job.method, params: job.params }).slice(1)}`,
  );
  const headers = Object.entries(headersFor(endpoint, job)).flatMap(([name, value]) => ['-H', `${name}: ${value}`]);
  const options = [
    '-t1',
    `-c${connections}`,
    `-d${seconds}s`,
    '--timeout',
    '30s',
    '-s',
    join(import.meta.dirname, 'load.lua'),
  ];
  const wrk = spawn('wrk', [...options, ...headers, endpoint.url, '--', body, job.expected], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  await once(wrk, 'spawn').catch((cause: unknown) => {
    throw new Error('The benchmark needs wrk. On Debian: apt-get install wrk', { cause });
  });
  for await (const line of createInterface(wrk.stdout)) {
    if (line.startsWith('answered ')) onAnswered?.(Number(line.slice(9)));
    if (!line.startsWith('{')) continue;
    const load: Load & { bad: number } = JSON.parse(line);
    if (load.bad > 0 || load.good === 0)
      throw new Error(`${endpoint.url}: ${load.bad} wrong replies, ${load.good} right`);
    return load;
  }
  throw new Error('wrk gave no result.');
}
