import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '@fusegate/platform';
import type { Egress } from '@fusegate/platform/egress';
import type { Limits } from '../limits.ts';
import { notStarted } from './faults.ts';
import { HostedIsolate } from './hosted-isolate.ts';
import type { CallOrder } from './pending-calls.ts';
import type { Target } from './target.ts';
import type { WorkerProcess } from './worker-process.ts';
import type { Workers } from './workers.ts';

interface TenantDeps {
  workers: Workers;
  egress: Egress;
  limits: Limits;
  log: Log;
}

interface Awake {
  version: string;
  isolate: HostedIsolate;
  usedAt: number;
}

const FIRST_BACK_OFF_MS = 100;
const MAX_BACK_OFF_MS = 5000;
/** A worker that lasts this long clears its tenant's record of crashes. */
const STABLE_MS = 60_000;

/** One tenant's worker and the isolates in it. */
export class Tenant {
  /** When a call last began or was seen running, as `Date.now()`. */
  usedAt = Date.now();
  readonly #deps: TenantDeps;
  readonly #byServer = new Map<string, Awake>();
  /** With those that were replaced and are finishing their calls. */
  readonly #isolates = new Set<HostedIsolate>();
  readonly #inFlight = { bytes: 0 };
  #worker: WorkerProcess | undefined;
  #backOffMs = 0;
  #restartAt = 0;

  constructor(deps: TenantDeps) {
    this.#deps = deps;
  }

  get isBusy(): boolean {
    return this.#isolates.values().some((isolate) => isolate.isBusy);
  }

  run(target: Target, order: CallOrder): Promise<string> {
    let awake = this.#byServer.get(target.serverId);
    if (awake?.version !== target.version) {
      this.#retire(target.serverId);
      awake = this.#wake(target);
    }
    awake.usedAt = this.usedAt = Date.now();
    return awake.isolate.run(order);
  }

  retireIdle(now: number): void {
    if (this.isBusy) this.usedAt = now;
    for (const [serverId, awake] of this.#byServer) {
      if (awake.isolate.isBusy) awake.usedAt = now;
      else if (now - awake.usedAt >= this.#deps.limits.idleMs) this.#retire(serverId);
    }
  }

  close(): void {
    this.#worker?.close();
    // Those still waiting for their script or for a worker.
    for (const isolate of this.#isolates) isolate.onWorkerEnd('closed');
  }

  #retire(serverId: string): void {
    this.#byServer.get(serverId)?.isolate.retire();
    this.#byServer.delete(serverId);
  }

  #makeRoom(): void {
    const { maxIsolates } = this.#deps.limits;
    if (this.#isolates.size < maxIsolates) return;
    const [idlest] = [...this.#byServer]
      .filter(([, { isolate }]) => !isolate.isBusy)
      .sort(([, a], [, b]) => a.usedAt - b.usedAt);
    if (!idlest) throw notStarted(`This tenant has ${maxIsolates} connectors running calls.`);
    this.#retire(idlest[0]);
  }

  #wake(target: Target): Awake {
    this.#makeRoom();
    const { egress, limits, log } = this.#deps;
    const { tenantId, serverId, version, secrets } = target;
    // A target without a network has only its hosts to state.
    const network = target.network ?? ({ allowHosts: target.egressHosts } as NonNullable<Target['network']>);
    const isolate: HostedIsolate = new HostedIsolate({
      config: { secrets, limits, reportsManifest: false },
      network: { ...network, egress, inFlight: this.#inFlight },
      target,
      log,
      print: (level, line) => log[level]({ tenantId, serverId, line }, 'Connector output'),
      onClosed: (fault, details) => {
        this.#isolates.delete(isolate);
        if (this.#byServer.get(serverId)?.isolate === isolate) this.#byServer.delete(serverId);
        if (fault.code === 'unavailable' || fault.code === 'outcome_unknown') return;
        log.warn({ tenantId, serverId, code: fault.code, details }, 'An isolate was discarded');
      },
    });
    const awake = { version, isolate, usedAt: Date.now() };
    this.#isolates.add(isolate);
    this.#byServer.set(serverId, awake);
    this.#boot(isolate, target).catch((error: unknown) => {
      log.error({ tenantId, serverId, err: error }, 'A connector could not be loaded');
      isolate.close(notStarted('The connector could not be loaded.', error));
    });
    return awake;
  }

  async #boot(isolate: HostedIsolate, target: Target): Promise<void> {
    const script = await target.loadScript();
    // Calls wait out the back-off, within their deadlines.
    const waitMs = this.#restartAt - performance.now();
    if (waitMs > 0) await sleep(waitMs, undefined, { ref: false });
    if (!isolate.isClosed) isolate.boot((this.#worker ??= this.#takeWorker(target.tenantId)), script);
  }

  #takeWorker(tenantId: string): WorkerProcess {
    const worker = this.#deps.workers.take();
    const takenAt = performance.now();
    this.#deps.log.debug({ tenantId, workerPid: worker.pid }, 'A tenant took a sandbox worker');
    worker.onEnd = () => {
      const now = performance.now();
      if (now - takenAt > STABLE_MS) this.#backOffMs = 0;
      this.#worker = undefined;
      this.#restartAt = now + this.#backOffMs;
      this.#backOffMs = Math.min(this.#backOffMs * 2 || FIRST_BACK_OFF_MS, MAX_BACK_OFF_MS);
    };
    return worker;
  }
}
