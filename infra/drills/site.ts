// What the drills are run on: two nodes with every role, their stores, and two tenants whose one tool calls a backend.
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { withTools } from '../e2e/bundles.ts';
import { startBackend } from '../e2e/loopback.ts';
import type { FusegateNode } from '../e2e/node.ts';
import { startServices, type Services } from '../e2e/services.ts';
import { startStack, type Stack, type TestServer } from '../e2e/stack.ts';

/** Longer than the gap between two calls, so that some are running whenever something is taken away. */
const WORK_MS = 150;
const ENV = {
  FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32',
  FUSEGATE_DRAIN_DELAY_MS: '2500',
  // This level names each tenant's worker.
  FUSEGATE_LOG_LEVEL: 'debug',
};

export interface Node {
  /** It stays the same through restarts. */
  url: string;
  process: FusegateNode;
  startAgain(this: void): Promise<void>;
}

export interface Site extends AsyncDisposable {
  services: Services;
  stack: Stack;
  /** The admin API is asked on the first. */
  nodes: [Node, Node];
  /** Each is of its own tenant. */
  servers: [TestServer, TestServer];
  /** How often the backend was called for each call's `ref`. */
  runs: Map<string, number>;
  /** Resolves while a call of that server, through that URL, is waiting for the backend. */
  untilRunning(this: void, server: TestServer, via: string): Promise<unknown>;
}

/** A `ref` is this and then a `/` and a number. */
export function laneOf(server: TestServer, via: string): string {
  return `/${server.id}-${new URL(via).port}`;
}

export async function openSite(): Promise<Site> {
  await using opened = new AsyncDisposableStack();
  const runs = new Map<string, number>();
  const arrivals = new EventEmitter();
  const backend = opened.use(
    await startBackend(({ url: ref }) => {
      runs.set(ref, (runs.get(ref) ?? 0) + 1);
      arrivals.emit(ref.slice(0, ref.lastIndexOf('/')));
      return sleep(WORK_MS, ref);
    }),
  );
  const services = opened.adopt(await startServices(), (started) => started.stop());
  const stack = opened.use(await startStack({ stores: services, env: ENV }));
  const connector = withTools(`f.action('work').withString('ref', 'Names this call')
    .handle(async ({ ref }) => (await fetch('${backend.url}' + ref, { method: 'POST' })).json())`);

  function toNode(first: FusegateNode): Node {
    const node: Node = {
      url: first.url,
      process: first,
      startAgain: async () => void (node.process = await stack.addNode({ FUSEGATE_PORT: new URL(first.url).port })),
    };
    return node;
  }

  const nodes: Site['nodes'] = [toNode(stack.node), toNode(await stack.addNode())];
  const servers: Site['servers'] = [await stack.deploy(connector), await stack.deploy(connector)];
  const running = opened.move();
  return {
    services,
    stack,
    nodes,
    servers,
    runs,
    untilRunning: (server, via) => once(arrivals, laneOf(server, via), { signal: AbortSignal.timeout(30_000) }),
    [Symbol.asyncDispose]: () => running.disposeAsync(),
  };
}
