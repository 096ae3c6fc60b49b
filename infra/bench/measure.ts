import { setTimeout as sleep } from 'node:timers/promises';
import { CLIENT, type Contender } from './contenders.ts';
import { findOrders } from './orders.ts';
import { drive, type Job } from './wrk.ts';

export const CONNECTIONS = 64;

export interface Measured {
  perSecond: number;
  p50Ms: number;
  p99Ms: number;
  /** Calls answered but not yet sealed, about once a second. */
  backlogs: number[];
}

export function ordersJob(rows: number): Job {
  const text = JSON.stringify(findOrders('acme', rows), null, 2);
  return {
    method: 'tools/call',
    params: { name: 'find_orders', arguments: { customer: 'acme', limit: rows } },
    expected: JSON.stringify(text).slice(-1000),
  };
}

export function inModernEra(job: Job): Job {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientInfo': CLIENT,
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  const name = 'name' in job.params && { 'mcp-name': String(job.params.name) };
  const headers = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': job.method, ...name };
  return { ...job, params: { ...job.params, _meta }, headers };
}

/** Waits until an earlier round's events are sealed, so that they count for no other. */
async function settle(sealed: () => Promise<number>): Promise<number> {
  for (let last = -1; ; await sleep(400)) {
    const size = await sealed();
    if (size === last) return size;
    last = size;
  }
}

/** Of Fusegate's tool calls, only those that are sealed when the load stops count. */
export async function measure(
  contender: Contender,
  job: Job,
  seconds: number,
  connections = CONNECTIONS,
): Promise<Measured> {
  const sealed = job.method === 'tools/call' ? contender.sealed?.bind(contender) : undefined;
  const before = sealed ? await settle(sealed) : 0;
  const backlogs: number[] = [];
  let answered = 0;
  const sampler = setInterval(
    () => void sealed?.().then((size) => backlogs.push(Math.max(0, answered - size + before))),
    1000,
  );
  const load = await drive(contender, job, { seconds, connections, onAnswered: (count) => (answered = count) }).finally(
    () => clearInterval(sampler),
  );
  const counted = sealed ? Math.min(load.good, (await sealed()) - before) : load.good;
  if (sealed) await settle(sealed);
  return { perSecond: counted / load.seconds, p50Ms: load.p50Ms, p99Ms: load.p99Ms, backlogs };
}

/** Takes the contenders in turn, round after round, and gives each one's median round. */
export async function alternate(
  contenders: Contender[],
  job: Job,
  { rounds = 3, seconds = 5, connections = CONNECTIONS } = {},
): Promise<Map<Contender, Measured>> {
  const all = new Map(contenders.map((contender): [Contender, Measured[]] => [contender, []]));
  for (const contender of contenders) await measure(contender, job, 2, connections);
  for (let round = 0; round < rounds; round++) {
    for (const [contender, results] of all) results.push(await measure(contender, job, seconds, connections));
  }
  return new Map(
    [...all].flatMap(([contender, results]) => {
      const middle = results.sort((a, b) => a.perSecond - b.perSecond)[rounds >> 1];
      return middle ? [[contender, middle]] : [];
    }),
  );
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;
}

export function round(value: number, digits = 0): number {
  return Number(value.toFixed(digits));
}
