// The first call of a 700 kB connector: on Fusegate through its MCP endpoint, and on workerd through its dynamic loader.
// Both run the same script, are already listening, and hold no isolate for it when the timed request is sent.
import { join } from 'node:path';
import { toScript } from '../e2e/bundles.ts';
import { bodyOf, send } from '../e2e/http.ts';
import { startStack, type Stack } from '../e2e/stack.ts';
import { round } from './measure.ts';
import { quantile, timeMs } from './wake-timing.ts';
import { startWorkerd } from './wake-workerd.ts';

const ROUNDS = 15;
const PARAMS = { name: 'find_orders', arguments: { customer: 'acme', limit: 5 } };

function check(result: { isError?: boolean }): void {
  if (result.isError || !JSON.stringify(result).includes('totalCents')) throw new Error(JSON.stringify(result));
}

/** Deploys to a new server and lists its tools, as a client does first. That wakes nothing. */
async function prepare(stack: Stack, script: string, tenantId?: string): Promise<() => Promise<void>> {
  const server = await stack.deploy({ script }, { tenantId });
  bodyOf(await server.rpc('tools/list'));
  return async () => check(await server.call(PARAMS.name, PARAMS.arguments));
}

async function compare(stack: Stack, file: string): Promise<void> {
  const script = await toScript({ entry: join(import.meta.dirname, file) });
  await using workerd = await startWorkerd(script);
  const tenantId = await stack.createTenant();
  const onWorkerd = async (id: number): Promise<void> =>
    check(bodyOf(await send('POST', `${workerd.url}/${id}`, { body: PARAMS })));

  // A comment makes each round's script new to both, so that neither can reuse what it compiled before.
  const contenders: Record<string, (id: number) => Promise<() => Promise<void>>> = {
    "workerd's dynamic loader": async (id) => () => onWorkerd(id),
    'Fusegate, snapshot': (id) => prepare(stack, `${script}//${id}`, tenantId),
    "Fusegate, snapshot, the tenant's first isolate": (id) => prepare(stack, `${script}//${id}`),
    'Fusegate, code cache': (id) => prepare(stack, `${script};Date.now()//${id}`, tenantId),
  };
  const times = new Map(Object.keys(contenders).map((name): [string, number[]] => [name, []]));
  for (let id = 0; id <= ROUNDS; id++) {
    for (const [name, ready] of Object.entries(contenders)) {
      const ms = await timeMs(await ready(id), { afterQuietMs: 150 });
      if (id > 0) times.get(name)?.push(ms);
    }
  }

  const [peerMs = NaN] = [...times.values()].map((all) => quantile(all, 0.5));
  console.log(`First call of ${file} (${round(script.length / 1000)} kB), ${ROUNDS} rounds`);
  const rows = [...times].map(([name, all]) => {
    const [median, p90] = [quantile(all, 0.5), quantile(all, 0.9)];
    return [name, { 'median ms': round(median, 1), 'p90 ms': round(p90, 1), 'of workerd': round(median / peerMs, 2) }];
  });
  console.table(Object.fromEntries(rows));
}

export async function run(): Promise<void> {
  await using stack = await startStack();
  await compare(stack, 'wake-connector-sdk.ts');
  await compare(stack, 'wake-connector-clients.ts');
}
