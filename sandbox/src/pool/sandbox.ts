// Runs tenants' code. Tenants never share a process, and no guest's code runs in this one. A result is capped in size
// and otherwise unchecked: its shape, and any secret in it, are the caller's to examine.
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Log } from '@fusegate/platform';
import type { Egress } from '@fusegate/platform/egress';
import { Fault, type Call, type Manifest } from '@fusegate/sdk/contracts';
import { DEFAULT_LIMITS, type Limits } from '../limits.ts';
import { notStarted } from './faults.ts';
import { inspectBundle } from './inspect.ts';
import type { CallListener, Target } from './target.ts';
import { Tenant } from './tenant.ts';
import { createTurns } from './turns.ts';
import { Workers } from './workers.ts';

export interface Sandbox {
  /**
   * Boots a bundle with no secrets and no egress, in a process of its own, and returns its manifest. Throws
   * `bundle_rejected` with the reason, or `unavailable` when the bundle could not be tried.
   */
  inspect(tenantId: string, script: string): Promise<Manifest>;
  /**
   * Resolves with the JSON text of the guest's result. Rejects with a Fault whose message is fit for an agent, and
   * with `unavailable` only when the guest certainly did not start.
   */
  run(target: Target, call: Call, timeoutMs: number, listener?: CallListener): Promise<string>;
  /** Kills every worker. Calls that are still running fail with `outcome_unknown`. */
  close(): Promise<void>;
}

interface SandboxOptions {
  /** The root `dist/` folder. */
  distDir: string;
  egress: Egress;
  log: Log;
  limits?: Partial<Limits>;
}

const MAX_SWEEP_MS = 5000;

export function createSandbox({ distDir, egress, log, limits: overrides }: SandboxOptions): Sandbox {
  const limits = { ...DEFAULT_LIMITS, ...overrides };
  // Node's permissions compare real paths.
  const workers = new Workers({ folder: realpathSync(join(distDir, 'sandbox')), limits, log });
  const tenants = new Map<string, Tenant>();
  const takeTurn = createTurns(limits.maxInspections);
  const sweeper = setInterval(evictIdle, Math.min(limits.idleMs, MAX_SWEEP_MS));
  let isClosed = false;

  function refuseIfClosed(): void {
    if (isClosed) throw notStarted('The gateway is shutting down.');
  }

  function evict(tenantId: string): void {
    tenants.get(tenantId)?.close();
    tenants.delete(tenantId);
  }

  function evictIdle(): void {
    const now = Date.now();
    for (const [tenantId, tenant] of tenants) {
      tenant.retireIdle(now);
      if (now - tenant.usedAt >= limits.idleMs) evict(tenantId);
    }
  }

  function addTenant(tenantId: string): Tenant {
    refuseIfClosed();
    if (tenants.size >= limits.maxWorkers) {
      const [idlest] = [...tenants].filter(([, { isBusy }]) => !isBusy).sort(([, a], [, b]) => a.usedAt - b.usedAt);
      if (!idlest) throw notStarted('Every worker of this gateway is busy.');
      evict(idlest[0]);
    }
    const tenant = new Tenant({ workers, egress, limits, log });
    tenants.set(tenantId, tenant);
    return tenant;
  }

  return {
    inspect: (tenantId, script) =>
      takeTurn(tenantId, () => {
        refuseIfClosed();
        return inspectBundle(workers.take(), script, { limits, log });
      }),
    run(target, call, timeoutMs, listener) {
      try {
        if (listener?.signal?.aborted) throw new Fault('cancelled', 'The call was cancelled before it started.');
        return (tenants.get(target.tenantId) ?? addTenant(target.tenantId)).run(target, { call, timeoutMs, listener });
      } catch (error) {
        // Nothing else throws here but JSON.stringify, when the arguments are nested past the stack.
        return Promise.reject(
          error instanceof Fault
            ? error
            : new Fault('bad_request', 'The arguments are nested too deeply.', { cause: error }),
        );
      }
    },
    async close() {
      isClosed = true;
      clearInterval(sweeper);
      for (const tenantId of tenants.keys()) evict(tenantId);
      await workers.close();
    },
  };
}
