// Whether memory stays flat under a steady mix of everything that a node does. Every answer is checked. Linux only.
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { startBackend } from '../e2e/loopback.ts';
import { startServices } from '../e2e/services.ts';
import { startStack } from '../e2e/stack.ts';
import { OPEN_LOOPBACK } from '../e2e/upstreams.ts';
import { startPeer } from './contenders.ts';
import { round } from './measure.ts';
import { MB, PROBED, readAwake, readLiveMb, readMemory } from './scale-meter.ts';
import { prepareMix, type Mix } from './soak-mix.ts';

const MINUTES = 20;
const MINUTES_PER_ROW = 2;
const SAMPLE_MS = 5000;
const TICK_MS = 20;

interface Load extends AsyncDisposable {
  done: number;
  failures: string[];
}

/** Each kind of work begins on its own schedule, however long the last took. */
function startLoad(mix: Mix): Load {
  const startedAtMs = performance.now();
  const kinds = Object.entries(mix).map(([name, [perSecond, act]]) => ({ name, perSecond, act, begun: 0 }));
  const underWay = new Set<Promise<unknown>>();
  const timer = setInterval(() => {
    const seconds = (performance.now() - startedAtMs) / 1000;
    for (const kind of kinds) {
      // What a stall has missed is dropped, so that the rate stays the stated one.
      kind.begun = Math.max(kind.begun, Math.floor(kind.perSecond * (seconds - 1)));
      for (; kind.begun < kind.perSecond * seconds; kind.begun++) {
        const acting: Promise<unknown> = kind
          .act()
          .then(
            () => load.done++,
            (error: Error) => load.failures.push(`${kind.name}: ${error.message}`),
          )
          .finally(() => underWay.delete(acting));
        underWay.add(acting);
      }
    }
  }, TICK_MS);
  const load: Load = {
    done: 0,
    failures: [],
    async [Symbol.asyncDispose]() {
      clearInterval(timer);
      await Promise.all(underWay);
    },
  };
  return load;
}

export async function run(): Promise<void> {
  await using opened = new AsyncDisposableStack();
  const stores = opened.adopt(await startServices(), (services) => services.stop());
  const redis = opened.adopt(new Redis(stores.redisUrl), (client) => client.disconnect());
  const backend = opened.use(await startBackend(() => 'from the backend'));
  const upstream = opened.use(await startPeer('sdk-1-sessions'));
  const stack = opened.use(await startStack({ stores, nodeFlags: PROBED, env: OPEN_LOOPBACK }));
  const load = opened.use(startLoad(await prepareMix(stack, { backendUrl: backend.url, upstreamUrl: upstream.url })));

  const startedAtMs = performance.now();
  const rows: Record<string, object> = {};
  for (let minute = MINUTES_PER_ROW; minute <= MINUTES; minute += MINUTES_PER_ROW) {
    const samples: ReturnType<typeof readMemory>[] = [];
    while (samples.length === 0 || performance.now() - startedAtMs < minute * 60_000) {
      await sleep(SAMPLE_MS);
      samples.push(readMemory(stack.node));
    }
    const medianMb = (part: 'gatewayMb' | 'workersMb'): number =>
      round(samples.map((sample) => sample[part]).sort((a, b) => a - b)[samples.length >> 1] ?? NaN);
    const row = {
      answered: load.done,
      failed: load.failures.length,
      'gateway MB': medianMb('gatewayMb'),
      'its live MB': round(await readLiveMb(stack.node), 1),
      'workers MB': medianMb('workersMb'),
      ...(await readAwake(stack)),
      'Redis MB': round(Number(/used_memory:(\d+)/.exec(await redis.info('memory'))?.[1]) / MB, 2),
      keys: await redis.dbsize(),
    };
    rows[`minute ${minute}`] = row;
    console.error(`minute ${minute}: ${JSON.stringify(row)}`, load.failures.at(-1) ?? '');
  }
  console.table(rows);
  if (load.failures.length > 0) throw new Error([...new Set(load.failures)].slice(0, 20).join('\n'));
}
