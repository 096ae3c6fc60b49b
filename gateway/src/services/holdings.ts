import { setMaxListeners } from 'node:events';
import type { Lease } from '@fusegate/platform';
import type { Database } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { InLane } from './lanes.ts';
import { ENDED } from './requests.ts';
import { loadState, saveState, type Saved } from './state.ts';

export const MAX_LEASES_PER_CALL = 32;

interface HoldingsOptions {
  db: Database;
  lease: Lease;
  inLane: InLane;
  tenantId: string;
  serverId: string;
}

/** The leases that one call holds or waits for, and the state that it has loaded. */
export class Holdings {
  readonly #options: HoldingsOptions;
  readonly #until = new AbortController();
  readonly #leases = new Map<string, Promise<void>>();
  readonly #loaded = new Map<string, Saved | null>();
  /** One call's reads and writes take turns, so that they keep their order. */
  #lastTurn: Promise<unknown> = Promise.resolve();
  #hasEnded = false;

  constructor(options: HoldingsOptions) {
    this.#options = options;
    setMaxListeners(0, this.#until.signal);
  }

  async lease(name: string): Promise<void> {
    await this.#take(`named:${name}`);
  }

  async load(key: string): Promise<string | null> {
    const { db, tenantId, serverId } = this.#options;
    await this.#take(`state:${key}`);
    return this.#inTurn(async () => {
      const saved = await loadState(db, { tenantId, serverId, key });
      this.#loaded.set(key, saved);
      return saved?.json ?? null;
    });
  }

  save(key: string, json: string): Promise<void> {
    const { db, tenantId, serverId } = this.#options;
    return this.#inTurn(async () => {
      const loaded = this.#loaded.get(key);
      if (loaded === undefined) throw new Fault('conflict', 'The state was not saved: this call has not loaded it.');
      this.#loaded.set(key, await saveState(db, { tenantId, serverId, key }, { json, loaded }));
    });
  }

  /** A save that is under way keeps the leases until it is over, so that the next holder reads what it wrote. */
  end(): void {
    this.#hasEnded = true;
    void this.#lastTurn.then(() => this.#until.abort(ENDED));
  }

  #take(name: string): Promise<void> {
    const { lease, tenantId, serverId } = this.#options;
    if (this.#leases.size >= MAX_LEASES_PER_CALL && !this.#leases.has(name)) {
      throw new Fault('too_large', `A call may hold ${MAX_LEASES_PER_CALL} leases and state keys.`);
    }
    const taken = this.#leases.get(name) ?? lease(tenantId, `${serverId}:${name}`, this.#until.signal);
    this.#leases.set(name, taken);
    return taken;
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const { inLane, tenantId } = this.#options;
    const unlessEnded = (): Promise<Result> => (this.#hasEnded ? Promise.reject(ENDED) : work());
    const result = this.#lastTurn.then(() => inLane(tenantId, unlessEnded));
    this.#lastTurn = result.catch(() => {});
    return result;
  }
}
