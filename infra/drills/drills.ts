// Each drill takes one thing away under load, checks what happens meanwhile, and waits for the recovery.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { FRESH_MS } from '../../gateway/src/directory/cache.ts';
import { hang, killAll } from '../e2e/hang.ts';
import { bodyOf, send } from '../e2e/http.ts';
import type { Balancer } from './balancer.ts';
import type { Call, Load, Told } from './load.ts';
import type { Node, Site } from './site.ts';
import { until } from './until.ts';

/** Past the life of a cached token, and past the deadline of a Redis command. */
const OUTAGE_MS = FRESH_MS + 1500;
/** Far less than the deadline of a Redis command. */
const PROMPT_MS = 1000;

export interface Scene extends Site {
  load: Load;
  balancer: Balancer;
  untilSealed: () => Promise<number>;
}

export interface Drill {
  name: string;
  isBalanced?: true;
  /** Throws at what should not happen. Gives the time from the return, or from the loss of what replaces itself. */
  run(scene: Scene): Promise<number>;
  /** What this call may be told, other than its result. */
  allows(call: Call, site: Site): Told[];
}

/** Takes a process away until the result is disposed of. */
type Fail = (target: {
  pid(): number;
  stop(signal: 'SIGKILL'): Promise<unknown>;
  start(): Promise<void>;
}) => Promise<AsyncDisposableStack>;

const FAILURES: [how: string, fail: Fail][] = [
  [
    'killed',
    async (target) => {
      killAll(target.pid());
      await target.stop('SIGKILL');
      const away = new AsyncDisposableStack();
      away.defer(() => target.start());
      return away;
    },
  ],
  [
    'hung',
    async (target) => {
      const away = new AsyncDisposableStack();
      away.use(hang(target.pid()));
      return away;
    },
  ],
];

async function expectStatus(nodes: Node[], path: string, status: number): Promise<void> {
  for (const { url } of nodes)
    assert.equal((await send('GET', url + path)).status, status, `${path} was not ${status}`);
}

function loseRedis(how: string, fail: Fail): Drill {
  return {
    name: `redis-${how}`,
    allows: () => ['refused', 'unknown'],
    async run({ services, nodes, load }) {
      // With the sealers held up, Redis has the only copy of some answered calls' events.
      using held = new DisposableStack();
      held.use(hang(services.postgres.pid()));
      await load.untilServed();
      await using away = await fail(services.redis);
      held.dispose();

      const from = load.calls.length;
      await load.untilEach(
        'calls are refused at once',
        ({ told, tookMs = 0 }) => told === 'refused' && tookMs < PROMPT_MS,
      );
      await expectStatus(nodes, '/readyz', 503);
      await expectStatus(nodes, '/healthz', 200);
      const unrefused = load.calls.slice(from).find(({ told }) => told && told !== 'refused');
      assert(!unrefused, `a call without Redis was not refused: ${unrefused?.text}`);

      await away.disposeAsync();
      const recoveryMs = await load.untilServed();
      await expectStatus(nodes, '/readyz', 200);
      return recoveryMs;
    },
  };
}

function losePostgres(how: string, fail: Fail): Drill {
  return {
    name: `postgres-${how}`,
    allows: () => [],
    async run({ services, nodes, stack, load, untilSealed }) {
      const from = load.calls.length;
      await using away = await fail(services.postgres);
      await sleep(OUTAGE_MS);
      await load.untilServed();
      await expectStatus(nodes, '/readyz', 200);
      const slowestMs = Math.max(
        ...load.calls.slice(from).map(({ sentAtMs, tookMs }) => tookMs ?? performance.now() - sentAtMs),
      );
      assert(slowestMs < OUTAGE_MS, `a call waited ${Math.round(slowestMs)} ms for the database`);

      await away.disposeAsync();
      const isWritable = async (): Promise<unknown> => bodyOf(await stack.api('POST', '/tenants', { name: 'later' }));
      return Math.max(...(await Promise.all([untilSealed(), until('the admin API takes a change', isWritable)])));
    },
  };
}

function findWorker({ process }: Node, tenantId: string): number {
  const lines = process.output().split('\n');
  const line = lines.findLast((each) => each.includes('"workerPid"') && each.includes(tenantId));
  assert(line, "the log names no worker of the tenant's");
  return JSON.parse(line).workerPid;
}

/** A worker is never given back: the node has to notice, and replace it. */
function loseWorker(how: string): Drill {
  return {
    name: `worker-${how}`,
    allows: ({ server, via }, { servers, nodes }) =>
      server === servers[0] && via === nodes[0].url ? ['refused', 'unknown'] : [],
    async run({ nodes: [node], servers: [server], load, untilRunning }) {
      const pid = findWorker(node, server.tenantId);
      await untilRunning(server, node.url);
      using away = new DisposableStack();
      if (how === 'hung') away.use(hang(pid));
      else killAll(pid);
      const recoveryMs = await load.untilServed();
      assert(
        load.calls.some(({ told }) => told === 'unknown'),
        'no running call was told that its outcome is unknown',
      );
      return recoveryMs;
    },
  };
}

function loseNode(how: string, fail: Fail): Drill {
  return {
    name: `node-${how}`,
    allows: ({ via }, { nodes }) =>
      via !== nodes[1].url ? [] : how === 'hung' ? ['refused', 'unknown'] : ['lost', 'refused'],
    async run({ nodes: [survivor, node], servers: [server], load, untilRunning, untilSealed }) {
      await untilRunning(server, node.url);
      const { process, startAgain: start } = node;
      await using away = await fail({ pid: () => process.pid, stop: (signal) => process.stop(signal), start });
      // A node that hangs may hold a tenant's head, which PostgreSQL takes from it only after a minute.
      await (how === 'hung' ? sleep(OUTAGE_MS) : untilSealed());
      await load.untilServed({ via: survivor.url });
      const backAtMs = performance.now();
      await away.disposeAsync();
      await load.untilServed();
      return performance.now() - backAtMs;
    },
  };
}

const rollingRestart: Drill = {
  name: 'rolling-restart',
  isBalanced: true,
  allows: () => [],
  async run({ nodes, balancer, load }) {
    let longestMs = 0;
    for (const node of nodes) {
      const stoppedAtMs = performance.now();
      assert.equal(await node.process.stop('SIGTERM'), 0, 'a node did not exit with 0');
      await node.startAgain();
      await until('the balancer takes the node back', () => balancer.isSendingTo(node.url));
      longestMs = Math.max(longestMs, performance.now() - stoppedAtMs);
      await load.untilServed();
    }
    return longestMs;
  },
};

export const DRILLS: Drill[] = [
  ...[loseRedis, losePostgres, loseWorker, loseNode].flatMap((lose) => FAILURES.map(([how, fail]) => lose(how, fail))),
  rollingRestart,
];
