// What sleeping and idle connectors cost, as the proportional set size of the sandbox's processes. Linux only.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { startSandbox, targetOf, type Harness } from '../../sandbox/src/fixtures/harness.ts';
import { toScript, withTools } from '../e2e/bundles.ts';
import { round } from './measure.ts';

const IDLE_ISOLATES = 100;
const CYCLES = 10_000;
const CYCLES_PER_SAMPLE = 2000;
const TENANTS = 100;
const ISOLATES_PER_TENANT = 10;
const SETTLE_MS = 500;

function pssMb(pid: number): number {
  return Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1]) / 1024;
}

/** Each is a new server, and so a new isolate. */
async function wake(harness: Harness, script: string, { count = 1, tenantId = 'acme' } = {}): Promise<number> {
  const target = targetOf(script, { tenantId });
  for (let index = 0; index < count; index++) {
    const result = JSON.stringify(await harness.call({ ...target, serverId: crypto.randomUUID() }));
    if (!result.includes('fine')) throw new Error(result);
  }
  return harness.workerPidOf(target);
}

async function measureIdle(script: string): Promise<void> {
  await using harness = startSandbox({ snapshots: true });
  await harness.deploy(script);
  const pid = await wake(harness, script);
  const firstMb = pssMb(pid);
  await wake(harness, script, { count: IDLE_ISOLATES });
  await sleep(SETTLE_MS);
  console.table({
    'a worker with its first isolate': { MB: round(firstMb, 1) },
    'each further idle connector': { MB: round((pssMb(pid) - firstMb) / IDLE_ISOLATES, 2) },
  });
}

async function measureCycles(script: string): Promise<void> {
  await using harness = startSandbox({ snapshots: true, capacity: { maxIsolatesPerTenant: 1 } });
  await harness.deploy(script);
  const rows: Record<string, object> = {};
  for (let done = CYCLES_PER_SAMPLE; done <= CYCLES; done += CYCLES_PER_SAMPLE) {
    const pid = await wake(harness, script, { count: CYCLES_PER_SAMPLE });
    const { wakes, crashes } = harness.sandbox.stats();
    if (wakes.snapshot !== done || crashes > 0) throw new Error('Not every cycle restored a snapshot in one worker.');
    rows[`${done} wakes and evictions`] = { 'worker MB': round(pssMb(pid)), 'host MB': round(pssMb(process.pid)) };
  }
  console.table(rows);
}

async function measureFleet(script: string): Promise<void> {
  await using harness = startSandbox({ snapshots: true });
  const pids: number[] = [];
  for (let index = 0; index < TENANTS; index++) {
    const tenantId = `tenant-${index}`;
    await harness.deploy(script, { tenantId });
    pids.push(await wake(harness, script, { count: ISOLATES_PER_TENANT, tenantId }));
  }
  await sleep(3 * SETTLE_MS);
  const { isolates, memoryBytes } = harness.sandbox.stats();
  const totalMb = pids.reduce((sum, pid) => sum + pssMb(pid), 0);
  console.table({
    [`${isolates} isolates of ${TENANTS} tenants`]: { MB: round(totalMb), 'counted MB': round(memoryBytes / 2 ** 20) },
  });
}

export async function run(): Promise<void> {
  const script = await toScript(withTools(`f.query('run').handle(() => 'fine')`));
  console.log(`A connector with one tool, ${round(script.length / 1000)} kB`);
  await measureIdle(script);
  await measureCycles(script);
  await measureFleet(script);
}
