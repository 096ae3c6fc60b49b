// Runs tenants' code. Tenants never share a process, and no guest's code runs in this one. A result is capped in size
// and otherwise unchecked: its shape, and any secret in it, are the caller's to examine.
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Log } from '@fusegate/platform';
import type { Egress } from '@fusegate/platform/egress';
import { Fault, type Call, type Manifest } from '@fusegate/sdk/contracts';
import { DEFAULT_LIMITS, MIB, type Limits } from '../limits.ts';
import { DEFAULT_CAPACITY, type Capacity } from './capacity.ts';
import { describeRuntime, Images } from './images.ts';
import { inspectBundle } from './inspect.ts';
import type { SandboxObserver, SandboxStats } from './observer.ts';
import { Starts } from './starts.ts';
import type { CallListener, Target } from './target.ts';
import { Tenants } from './tenants.ts';
import { createTurns } from './turns.ts';
import { createLauncher, type Wall } from './wall.ts';
import { Workers } from './workers.ts';

export interface Sandbox {
  /**
   * Boots a bundle with no secrets and no egress, in a process of its own, and returns its manifest. Throws
   * `bundle_rejected` with the reason, or `unavailable` when the bundle could not be tried.
   */
  inspect(tenantId: string, script: string): Promise<Manifest>;
  /**
   * Resolves with the guest's result, for `parseResult`. Rejects with a Fault whose message is fit for an agent, and
   * with a `retryAfterMs` only when the guest certainly did not start.
   */
  run(target: Target, call: Call, timeoutMs: number, listener?: CallListener): Promise<string>;
  stats(): SandboxStats;
  /** Kills every worker. Calls that are still running fail with `outcome_unknown`. */
  close(): Promise<void>;
}

export interface SandboxOptions {
  /** The root `dist/` folder. */
  distDir: string;
  /** Snapshots are kept in its `snapshots/`. Without it, every wake is from source. */
  dataDir?: string;
  egress: Egress;
  log: Log;
  observer?: SandboxObserver;
  /** The jail around each worker. `chooseWalls` says which this machine can have. */
  wall: Wall;
  limits?: Partial<Limits>;
  capacity?: Partial<Capacity>;
}

export function createSandbox(options: SandboxOptions): Sandbox {
  const { distDir, dataDir, egress, log, observer, wall } = options;
  const limits = { ...DEFAULT_LIMITS, ...options.limits };
  const capacity = { ...DEFAULT_CAPACITY, ...options.capacity };
  // Node's permissions compare real paths.
  const folder = realpathSync(join(distDir, 'sandbox'));

  function openImages(imagesFolder: string): Images | undefined {
    const runtime = describeRuntime(folder, limits);
    try {
      return new Images({ folder: imagesFolder, runtime, maxBytes: capacity.snapshotsMb * MIB, log });
    } catch (error) {
      log.warn({ err: error }, 'The data directory cannot hold snapshots, so connectors will wake more slowly');
      return undefined;
    }
  }

  const images = dataDir === undefined ? undefined : openImages(join(dataDir, 'snapshots'));
  const workers = new Workers({ folder, launch: createLauncher(wall, folder), limits, log }, capacity.spareWorkers);
  const starts = new Starts({ images, workers, log });
  const counts = { wakes: { snapshot: 0, codeCache: 0, source: 0 }, crashes: 0 };
  const tenants = new Tenants({ workers, starts, egress, limits, capacity, observer, counts, log });
  const takeTurn = createTurns(capacity.maxInspections);

  return {
    inspect: (tenantId, script) =>
      takeTurn(tenantId, async () => {
        using worker = workers.take();
        const manifest = await inspectBundle(worker, script, { limits, log });
        await starts.prepare(worker, { tenantId, script, wanted: 'snapshot' });
        return manifest;
      }),
    run(target, call, timeoutMs, listener) {
      try {
        if (listener?.signal?.aborted) throw new Fault('cancelled', 'The call was cancelled before it started.');
        return tenants.get(target.tenantId).run(target, { call, timeoutMs, listener });
      } catch (error) {
        // Nothing else throws here but JSON.stringify, when the arguments are nested past the stack.
        return Promise.reject(
          error instanceof Fault
            ? error
            : new Fault('bad_request', 'The arguments are nested too deeply.', { cause: error }),
        );
      }
    },
    stats: () => ({
      ...structuredClone(counts),
      workers: workers.count,
      isolates: tenants.isolateCount,
      memoryBytes: tenants.memoryBytes,
    }),
    async close() {
      tenants.close();
      await workers.close();
    },
  };
}
