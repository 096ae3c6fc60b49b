import { MIB } from '../limits.ts';
import { notStarted } from './faults.ts';
import { Tenant, type TenantDeps } from './tenant.ts';

const MAX_SWEEP_MS = 1000;

/** The tenants that are awake on this node. Eviction takes only what is idle, so it never fails a call. */
export class Tenants {
  readonly #deps: TenantDeps;
  readonly #byId = new Map<string, Tenant>();
  readonly #sweeper: NodeJS.Timeout;
  #isClosed = false;

  constructor(deps: TenantDeps) {
    this.#deps = deps;
    this.#sweeper = setInterval(() => this.#sweep(), Math.min(deps.capacity.idleMs, MAX_SWEEP_MS));
  }

  get isolateCount(): number {
    return this.#byId.values().reduce((sum, tenant) => sum + tenant.isolateCount, 0);
  }

  get memoryBytes(): number {
    return this.#byId.values().reduce((sum, tenant) => sum + tenant.memoryBytes, 0);
  }

  get(tenantId: string): Tenant {
    return this.#byId.get(tenantId) ?? this.#add(tenantId);
  }

  close(): void {
    this.#isClosed = true;
    clearInterval(this.#sweeper);
    for (const tenantId of this.#byId.keys()) this.#evict(tenantId);
  }

  #add(tenantId: string): Tenant {
    if (this.#isClosed) throw notStarted('The gateway is shutting down.');
    if (this.#byId.size >= this.#deps.capacity.maxWorkers) {
      const [idlest] = this.#listIdle();
      if (!idlest) throw notStarted('Every worker of this gateway is busy.');
      this.#evict(idlest);
    }
    const tenant = new Tenant(this.#deps);
    this.#byId.set(tenantId, tenant);
    return tenant;
  }

  /** The ids of the tenants with no call running, the longest unused first. */
  #listIdle(): string[] {
    const idle = [...this.#byId].filter(([, { isBusy }]) => !isBusy);
    return idle.sort(([, a], [, b]) => a.usedAt - b.usedAt).map(([tenantId]) => tenantId);
  }

  #evict(tenantId: string): void {
    this.#byId.get(tenantId)?.close();
    this.#byId.delete(tenantId);
  }

  #sweep(): void {
    const { idleMs, memoryMb } = this.#deps.capacity;
    const now = Date.now();
    for (const [tenantId, tenant] of this.#byId) {
      tenant.retireIdle(now);
      if (now - tenant.usedAt >= idleMs) this.#evict(tenantId);
    }
    // Whole workers go first: only the end of a process is sure to give its memory back.
    const isOverBudget = (): boolean => this.memoryBytes > memoryMb * MIB;
    if (!isOverBudget()) return;
    for (const tenantId of this.#listIdle()) {
      this.#evict(tenantId);
      if (!isOverBudget()) return;
    }
    for (const tenant of this.#byId.values()) tenant.shed();
  }
}
