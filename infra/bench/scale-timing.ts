// How fast a node answers the few tenants that are active, whatever else it holds.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { FRESH_MS } from '../../gateway/src/directory/cache.ts';
import type { Stack } from '../e2e/stack.ts';
import { round } from './measure.ts';
import { ask } from './scale-client.ts';
import { CALL, type Deployed } from './scale-fleet.ts';
import { readCpuMs } from './scale-meter.ts';

const IDLE_MS = 2 * FRESH_MS;
const LOAD_MS = 5000;
const CONNECTIONS = 16;

function percentile(times: number[], share: number): number {
  return round(times.toSorted((a, b) => a - b)[Math.floor(times.length * share)] ?? NaN, 1);
}

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const startedAtMs = performance.now();
  await work();
  return (performance.now() - startedAtMs) / 1000;
}

async function timeCall(server: Deployed): Promise<number> {
  return 1000 * (await secondsOf(() => ask(server, CALL)));
}

/** One at a time, and not so close together that a call meets the work that the last left behind. */
async function timeEach(servers: Deployed[], pauseMs = 5): Promise<number> {
  const times = await pLimit(1).map(servers, (server) => sleep(pauseMs, server).then(timeCall));
  return percentile(times, 0.5);
}

async function timeLoad(servers: Deployed[]): Promise<number[]> {
  const times: number[] = [];
  const untilMs = performance.now() + LOAD_MS;
  async function keepCalling(): Promise<void> {
    while (performance.now() < untilMs) {
      const server = servers[Math.floor(Math.random() * servers.length)];
      if (server) times.push(await timeCall(server));
    }
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, keepCalling));
  return times;
}

/** As percentages of one core, while nobody calls. */
async function measureIdle({ node }: Stack): Promise<{ gateway: number; workers: number }> {
  const before = readCpuMs(node);
  await sleep(IDLE_MS);
  const after = readCpuMs(node);
  const shareOf = (part: keyof typeof after): number => round((100 * (after[part] - before[part])) / IDLE_MS, 1);
  return { gateway: shareOf('gateway'), workers: shareOf('workers') };
}

/** A list wakes nothing, so this is the cost of learning of a token and its server, and then of making sure of them. */
export async function timeLists(servers: Deployed[]): Promise<Record<string, number>> {
  const list = { method: 'tools/list', params: {}, expected: 'find_9' };
  const listAll = (): Promise<unknown> => pLimit(CONNECTIONS).map(servers, (server) => ask(server, list));
  const firstSeconds = await secondsOf(listAll);
  await sleep(FRESH_MS);
  return {
    'first lists/s, each server in turn': round(servers.length / firstSeconds),
    'later lists/s': round(servers.length / (await secondsOf(listAll))),
  };
}

/** `active` are asleep, and have snapshots. */
export async function timeActive(stack: Stack, active: Deployed[]): Promise<Record<string, number>> {
  const firsts = [...new Map(active.map((server) => [server.tenantId, server])).values()];
  const tenantMs = await timeEach(firsts, 400);
  const connectorMs = await timeEach(active.filter((server) => !firsts.includes(server)));
  await timeLoad(active);
  const loaded = await timeLoad(active);
  const busyMs = await timeEach(active);
  const idle = await measureIdle(stack);
  return {
    'idle gateway, % of a core': idle.gateway,
    'idle workers, % of a core': idle.workers,
    'a call that wakes a tenant, ms': tenantMs,
    'a call that wakes a connector, ms': connectorMs,
    'a call after 10 s without one, ms': await timeEach(active),
    'a call to a server in use, ms': busyMs,
    [`calls/s on ${CONNECTIONS} connections`]: round(loaded.length / (LOAD_MS / 1000)),
    'their p99, ms': percentile(loaded, 0.99),
  };
}
