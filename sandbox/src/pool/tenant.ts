import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '@fusegate/platform';
import type { Egress } from '@fusegate/platform/egress';
import { MIB, type Limits } from '../limits.ts';
import type { Capacity } from './capacity.ts';
import { notStarted } from './faults.ts';
import { HostedIsolate } from './hosted-isolate.ts';
import type { SandboxObserver, SandboxStats } from './observer.ts';
import type { CallOrder } from './pending-calls.ts';
import type { Output } from './reporter.ts';
import type { Start, Starts } from './starts.ts';
import type { Target } from './target.ts';
import type { WorkerProcess } from './worker-process.ts';
import type { Workers } from './workers.ts';

export interface TenantDeps {
  workers: Workers;
  starts: Starts;
  egress: Egress;
  limits: Limits;
  capacity: Capacity;
  observer: SandboxObserver | undefined;
  counts: Pick<SandboxStats, 'wakes' | 'crashes'>;
  log: Log;
}

interface Awake {
  version: string;
  isolate: HostedIsolate;
  usedAt: number;
}

const FIRST_BACK_OFF_MS = 100;
const MAX_BACK_OFF_MS = 5000;
/** A wake costs the host far more than a call, so a connector that loses its isolate on every call gets few of them. */
const REST_MS = 100;
/** A worker that lasts this long clears its tenant's record of crashes. */
const STABLE_MS = 60_000;
/** Past this share of its RSS limit, a worker's idle isolates go before the limit takes the busy ones with them. */
const CROWDED_SHARE = 0.7;

/** One isolate at a time is awake under each key. */
function keyOf({ serverId, personId }: Target): string {
  return personId === undefined ? serverId : `${serverId}/${personId}`;
}

/** One tenant's worker and the isolates in it. */
export class Tenant {
  /** When a call last began or was seen running, as `Date.now()`. */
  usedAt = Date.now();
  readonly #deps: TenantDeps;
  readonly #byKey = new Map<string, Awake>();
  /** With those that were replaced and are finishing their calls. */
  readonly #isolates = new Set<HostedIsolate>();
  /** When each key that has just lost its isolate may wake again, as `performance.now()`. */
  readonly #restsUntil = new Map<string, number>();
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

  get isolateCount(): number {
    return this.#isolates.size;
  }

  get memoryBytes(): number {
    return this.#worker?.memoryBytes ?? 0;
  }

  run(target: Target, order: CallOrder): Promise<string> {
    const key = keyOf(target);
    let awake = this.#byKey.get(key);
    if (awake?.version !== target.version || awake.isolate.isRetired) {
      if (awake?.isolate.isRetired) this.#rest(key);
      this.#retire(key);
      awake = this.#wake(target);
    }
    awake.usedAt = this.usedAt = Date.now();
    return awake.isolate.run(order);
  }

  retireIdle(now: number): void {
    if (this.isBusy) this.usedAt = now;
    for (const [key, awake] of this.#byKey) {
      if (awake.isolate.isBusy) awake.usedAt = now;
      else if (now - awake.usedAt >= this.#deps.capacity.idleMs) this.#retire(key);
    }
    for (const [key, until] of this.#restsUntil) if (until < performance.now()) this.#restsUntil.delete(key);
    if (this.#isCrowded()) this.shed();
  }

  /** Retires the longer-unused half of the idle isolates, and never the one used last. */
  shed(): void {
    const idle = this.#listIdle();
    for (const key of idle.slice(0, idle.length >> 1)) this.#retire(key);
  }

  close(): void {
    this.#worker?.close();
    // Those still waiting for their script or for a worker.
    for (const isolate of this.#isolates) isolate.onWorkerEnd('closed');
  }

  #isCrowded(): boolean {
    return this.memoryBytes > CROWDED_SHARE * this.#deps.limits.workerRssMb * MIB;
  }

  /** The keys of the isolates with no call running, the longest unused first. */
  #listIdle(): string[] {
    const idle = [...this.#byKey].filter(([, { isolate }]) => !isolate.isBusy);
    return idle.sort(([, a], [, b]) => a.usedAt - b.usedAt).map(([key]) => key);
  }

  #retire(key: string): void {
    const awake = this.#byKey.get(key);
    this.#byKey.delete(key);
    awake?.isolate.retire();
  }

  #rest(key: string): void {
    this.#restsUntil.set(key, performance.now() + REST_MS);
  }

  #makeRoom(): void {
    const { maxIsolatesPerTenant } = this.#deps.capacity;
    const isFull = this.#isolates.size >= maxIsolatesPerTenant;
    if (!isFull && !this.#isCrowded()) return;
    const [idlest] = this.#listIdle();
    if (idlest) this.#retire(idlest);
    else if (isFull) throw notStarted(`This tenant has ${maxIsolatesPerTenant} connectors running calls.`);
  }

  #wake(target: Target): Awake {
    this.#makeRoom();
    const { starts, egress, limits, log } = this.#deps;
    const { version, secrets, network } = target;
    const key = keyOf(target);
    const onOutput = (output: Output): void => this.#report(target, output);
    const isolate: HostedIsolate = new HostedIsolate({
      onOutput,
      config: { secrets, reportsManifest: false },
      network: { ...network, egress, inFlight: this.#inFlight },
      target,
      limits,
      log,
      onSnapshotFailed: () => void this.#boot(isolate, target, starts.loadWithoutSnapshot(target)),
      onClosed: ({ code, message }, details) => {
        this.#isolates.delete(isolate);
        if (this.#byKey.get(key)?.isolate === isolate) {
          this.#byKey.delete(key);
          this.#rest(key);
        }
        if (code === 'unavailable' || code === 'outcome_unknown') return;
        onOutput({
          source: 'error',
          level: 'error',
          text: `${code}: ${details ?? message}`,
          callId: undefined,
        });
      },
    });
    const awake = { version, isolate, usedAt: Date.now() };
    this.#isolates.add(isolate);
    this.#byKey.set(key, awake);
    void this.#boot(isolate, target, starts.load(target));
    return awake;
  }

  /** The host says whose output it is, never the guest. */
  #report({ tenantId, serverId, bundleHash }: Target, output: Output): void {
    const { log, observer } = this.#deps;
    try {
      observer?.({ ...output, tenantId, serverId, bundleHash });
    } catch (error) {
      log.error({ err: error }, "The sandbox's observer failed");
    }
  }

  async #boot(isolate: HostedIsolate, target: Target, loading: Promise<Start>): Promise<void> {
    const { tenantId, serverId } = target;
    try {
      const start = await loading;
      // Calls wait out the back-off, within their deadlines.
      const waitMs = Math.max(this.#restartAt, this.#restsUntil.get(keyOf(target)) ?? 0) - performance.now();
      if (waitMs > 0) await sleep(waitMs, undefined, { ref: false });
      if (isolate.isClosed) return;
      this.#deps.counts.wakes[start.image?.kind ?? 'source']++;
      isolate.boot((this.#worker ??= this.#takeWorker(tenantId)), start);
    } catch (error) {
      this.#deps.log.error({ tenantId, serverId, err: error }, 'A connector could not be loaded');
      isolate.close(notStarted('The connector could not be loaded.', error));
    }
  }

  #takeWorker(tenantId: string): WorkerProcess {
    const worker = this.#deps.workers.take();
    const takenAt = performance.now();
    // A tenant that keeps ending its workers would otherwise shed its low priority with each.
    if (this.#backOffMs > FIRST_BACK_OFF_MS) worker.yieldFor(STABLE_MS);
    this.#deps.log.debug({ tenantId, workerPid: worker.pid }, 'A tenant took a sandbox worker');
    worker.onEnd = (end) => {
      const now = performance.now();
      if (end !== 'closed') this.#deps.counts.crashes++;
      if (now - takenAt > STABLE_MS) this.#backOffMs = 0;
      this.#worker = undefined;
      this.#restartAt = now + this.#backOffMs;
      this.#backOffMs = Math.min(this.#backOffMs * 2 || FIRST_BACK_OFF_MS, MAX_BACK_OFF_MS);
    };
    return worker;
  }
}
