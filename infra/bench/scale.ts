// How one node's memory, start-up and latency grow with its servers and tenants, in production mode. Linux only.
import type { Database } from '@fusegate/prisma';
import pLimit from 'p-limit';
import { startServices } from '../e2e/services.ts';
import { startStack, type Stack } from '../e2e/stack.ts';
import { round } from './measure.ts';
import { ask } from './scale-client.ts';
import { CALL, openSeeder, type Deployed } from './scale-fleet.ts';
import { MB, PROBED, readAwake, readLiveMb, readMemory } from './scale-meter.ts';
import { secondsOf, timeActive, timeLists } from './scale-timing.ts';

const ACTIVE_TENANTS = 10;

type Figures = Record<string, number>;

/** Calls each server once, and tells what stays awake. */
async function wakeAll(stack: Stack, servers: Deployed[]): Promise<Figures> {
  await pLimit(4).map(servers, (server) => ask(server, CALL));
  const { pssMb, atMostMb, gatewayMb } = readMemory(stack.node);
  return {
    'new servers called': servers.length,
    ...(await readAwake(stack)),
    'all processes, PSS MB': round(pssMb),
    'with nothing reclaimed, MB': round(atMostMb),
    'of which the gateway, MB': round(gatewayMb),
  };
}

/** From a new process, which comes to know every server while only the active ones run. */
async function measureNode(stack: Stack, all: Deployed[], active: Deployed[]): Promise<Figures> {
  await stack.node.stop();
  const startSeconds = await secondsOf(() => stack.restart());
  const startMb = await readLiveMb(stack.node);
  const lists = await timeLists(all);
  return {
    'start-up, s': round(startSeconds, 2),
    'live heap at start, MB': round(startMb),
    'knowing every server, MB': round(await readLiveMb(stack.node)),
    ...lists,
    ...(await timeActive(stack, active)),
    'all processes then, MB': round(readMemory(stack.node).atMostMb),
  };
}

async function readDatabaseMb({ unscoped }: Database): Promise<number> {
  const [size] = await unscoped.$queryRaw<
    { bytes: number }[]
  >`SELECT pg_database_size(current_database())::float8 AS bytes`;
  return round((size?.bytes ?? NaN) / MB);
}

export async function run(): Promise<void> {
  await using opened = new AsyncDisposableStack();
  const stores = opened.adopt(await startServices(), (services) => services.stop());
  const stack = opened.use(await startStack({ stores, nodeFlags: PROBED }));
  const seeder = opened.use(await openSeeder(stack));
  const tenantIds = await seeder.addTenants(100);
  const activeIds = tenantIds.slice(0, ACTIVE_TENANTS);
  const stages: Record<string, () => Promise<Deployed[]>> = {
    '1,000 servers, 100 tenants': async () => [
      ...(await seeder.uploadTo(tenantIds)),
      ...(await seeder.addServers(tenantIds, 9)),
    ],
    '10,000 servers, 100 tenants': () => seeder.addServers(activeIds, 900),
    '10,900 servers, 1,000 tenants': async () => seeder.addServers(await seeder.addTenants(900), 1),
  };

  const all: Deployed[] = [];
  const table: Record<string, Figures> = {};
  for (const [stage, grow] of Object.entries(stages)) {
    console.error(`${stage}: deploying`);
    const added = await grow();
    all.push(...added);
    console.error(`${stage}: calling`);
    const awake = await wakeAll(stack, added);
    console.error(`${stage}: timing`);
    const active = all.slice(0, 1000).filter(({ tenantId }) => activeIds.includes(tenantId));
    const figures = {
      ...awake,
      ...(await measureNode(stack, all, active)),
      'PostgreSQL, MB': await readDatabaseMb(seeder.db),
    };
    console.error(`${stage}: ${JSON.stringify(figures)}`);
    for (const [name, value] of Object.entries(figures)) (table[name] ??= {})[stage] = value;
  }
  console.table(table);
}
