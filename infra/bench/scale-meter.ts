// What a node and every process under it take up. Linux only.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { bodyOf } from '../e2e/http.ts';
import type { FusegateNode } from '../e2e/node.ts';
import type { Stack } from '../e2e/stack.ts';

export const MB = 2 ** 20;
/** For `nodeFlags`, so that `readLiveMb` gets an answer. */
export const PROBED = ['--expose-gc', '--import', join(import.meta.dirname, 'scale-probe.ts')];

export interface Memory {
  /** These two are the private memory of the gateway's process, and of the workers with their jails. */
  gatewayMb: number;
  workersMb: number;
  pssMb: number;
  /** The same as if the kernel had reclaimed nothing: with what is swapped out, and each mapped file whole, once. */
  atMostMb: number;
}

/** Empty for a process that has just ended. */
function readProc(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

function withDescendants(pid: number): number[] {
  const children = readProc(pid, `task/${pid}/children`).match(/\d+/g) ?? [];
  return [pid, ...children.flatMap((child) => withDescendants(Number(child)))];
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function readMemory({ pid }: FusegateNode): Memory {
  const pids = withDescendants(pid);
  const rollups = pids.map((each) => readProc(each, 'smaps_rollup'));
  const mbOf = (rollup: string, field: string): number =>
    Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(rollup)?.[1] ?? 0) / 1024;
  const [gatewayMb = 0, ...others] = rollups.map((rollup) =>
    sum(['Pss_Anon', 'Pss_Shmem', 'SwapPss'].map((field) => mbOf(rollup, field))),
  );
  const files = new Set(pids.flatMap((each) => readProc(each, 'maps').match(/(?<= )\/.*/g) ?? []));
  const filesMb = sum([...files].map((path) => statSync(path, { throwIfNoEntry: false })?.size ?? 0)) / MB;
  return {
    gatewayMb,
    workersMb: sum(others),
    pssMb: sum(rollups.map((rollup) => mbOf(rollup, 'Pss'))),
    atMostMb: gatewayMb + sum(others) + filesMb,
  };
}

/** The gateway's heap and buffers after a full collection. */
export async function readLiveMb(node: FusegateNode): Promise<number> {
  const askedAtMs = Date.now();
  process.kill(node.pid, 'SIGUSR2');
  for (;;) {
    await sleep(50);
    const [, bytes, atMs] = [...node.output().matchAll(/live bytes: (\d+) at (\d+)/g)].at(-1) ?? [];
    if (Number(atMs) >= askedAtMs) return Number(bytes) / MB;
  }
}

/** The CPU time so far of the gateway's process, and of those under it that still run. */
export function readCpuMs({ pid }: FusegateNode): { gateway: number; workers: number } {
  const [gateway = 0, ...others] = withDescendants(pid).map((each) => {
    const [userTicks, systemTicks] = readProc(each, 'stat').split(') ').at(-1)?.split(' ').slice(11) ?? [];
    return 10 * (Number(userTicks ?? 0) + Number(systemTicks ?? 0));
  });
  return { gateway, workers: sum(others) };
}

export async function readAwake(stack: Stack): Promise<Record<string, number>> {
  const [{ walls, sandbox }] = bodyOf(await stack.api('GET', '/health')).nodes;
  if (!walls.includes('bubblewrap')) throw new Error('The workers are not jailed. Install bubblewrap.');
  return { workers: sandbox.workers, isolates: sandbox.isolates, 'workers lost': sandbox.crashes };
}
