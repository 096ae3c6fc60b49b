// One tenant's latency while another runs each hostile connector, under the default limits, through the MCP endpoint.
import { setTimeout as sleep } from 'node:timers/promises';
import { HOSTILE, SECRET, type Hostile } from '../../sandbox/src/fixtures/hostile.ts';
import { withTools } from '../e2e/bundles.ts';
import { bodyOf } from '../e2e/http.ts';
import { startBackend } from '../e2e/loopback.ts';
import { startStack, type TestServer } from '../e2e/stack.ts';
import { round } from './measure.ts';
import { quantile, timeMs } from './wake-timing.ts';

/** An attack that ends sooner is repeated, so that each has enough of the neighbour's calls for a p99. */
const MIN_ATTACK_MS = 1500;
const QUIET_MS = 800;

async function sampleDuring(neighbour: TestServer, work: Promise<unknown>): Promise<number[]> {
  const times: number[] = [];
  const progress = { isOver: false };
  const ended = work.finally(() => (progress.isOver = true));
  const sample = async (): Promise<void> => {
    while (!progress.isOver) times.push(await timeMs(() => expectAnswer(neighbour)));
  };
  await Promise.all([ended, sample()]);
  return times;
}

async function expectAnswer(server: TestServer): Promise<void> {
  const result = await server.call('run');
  if (result.isError) throw new Error(`An ordinary call failed: ${JSON.stringify(result)}`);
}

async function attack(server: TestServer, { name, endsIn }: Hostile, url: string): Promise<void> {
  for (const endsAt = performance.now() + MIN_ATTACK_MS; performance.now() < endsAt;) {
    // The gateway stops running a call that keeps failing with the same arguments.
    const text = JSON.stringify(await server.call('run', { attack: performance.now(), url }));
    if (!text.includes(endsIn) || text.includes(SECRET)) throw new Error(`"${name}" ended in ${text}`);
  }
}

export async function run(): Promise<void> {
  await using backend = await startBackend();
  await using stack = await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } });
  const neighbour = await stack.deploy(withTools(`f.query('run').handle(() => 'fine')`));
  await sampleDuring(neighbour, sleep(3000));

  const rows: Record<string, object> = {};
  for (const hostile of HOSTILE) {
    const server = await stack.deploy(hostile, { secrets: { KEY: SECRET } });
    if (hostile.endsIn === 'deadline_exceeded') {
      bodyOf(await stack.api('PATCH', `/servers/${server.id}`, { timeoutMs: MIN_ATTACK_MS }));
    }
    await expectAnswer(server);
    // Taken anew for each, since a machine's own noise drifts by more than most of them add.
    const aloneMs = quantile(await sampleDuring(neighbour, sleep(QUIET_MS)), 0.99);
    const times = await sampleDuring(neighbour, attack(server, hostile, backend.url));
    await expectAnswer(server);
    const p99Ms = quantile(times, 0.99);
    rows[hostile.name] = {
      'p99 before': round(aloneMs, 1),
      'p99 during': round(p99Ms, 1),
      'rise ms': round(p99Ms - aloneMs, 1),
      'longest ms': round(quantile(times, 1), 1),
      calls: times.length,
      'ends in': hostile.endsIn,
    };
  }
  console.log("A neighbour's calls, all answered, while another tenant runs:");
  console.table(rows);
}
