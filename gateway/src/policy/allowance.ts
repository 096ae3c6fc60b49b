// Tenants' patterns run in the gateway's own thread. Even a linear-time engine can be kept busy, so each run has a
// deadline, and a tenant whose runs are slow is refused before its neighbours feel it.
import { createContext, Script } from 'node:vm';
import { Fault } from '@fusegate/sdk/contracts';
import { LRUCache } from 'lru-cache';

export const DEADLINE_MS = 250;
/** Shorter runs cost no more than the rest of a call, and are free. */
const FREE_MS = 1;
/** The share of the thread that one tenant's slow runs may take. */
const SHARE = 0.05;
const BURST_MS = 2 * DEADLINE_MS;

export interface Allowance {
  /** For work that is known to be short. */
  run<Result>(work: () => Result): Result;
  /** Stops the work wherever it is, so it must change nothing that outlives it. Costs some 100 µs. */
  runWithDeadline<Result>(work: () => Result): Result;
}

const holder: { work?: () => unknown } = createContext({});
const callWork = new Script('work()');

function tooSlow(): Fault {
  const message =
    "This server's patterns took too long on this data. Use less data, or ask its admin to simplify them.";
  return new Fault('too_large', message);
}

function createAllowance(): Allowance {
  let [debtMs, settledAtMs] = [0, 0];

  function run<Result>(work: () => Result): Result {
    const startedAtMs = performance.now();
    debtMs = Math.max(0, debtMs - (startedAtMs - settledAtMs) * SHARE);
    settledAtMs = startedAtMs;
    if (debtMs > BURST_MS) throw tooSlow();
    try {
      return work();
    } finally {
      debtMs += Math.max(0, performance.now() - startedAtMs - FREE_MS);
    }
  }

  return {
    run,
    runWithDeadline: (work) =>
      run(() => {
        holder.work = work;
        try {
          return callWork.runInContext(holder, { timeout: DEADLINE_MS });
        } catch (error) {
          throw Reflect.get(Object(error), 'code') === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? tooSlow() : error;
        } finally {
          holder.work = undefined;
        }
      }),
  };
}

const allowances = new LRUCache<string, Allowance>({ max: 20_000, memoMethod: createAllowance });

export function allowanceOf(tenantId: string): Allowance {
  return allowances.memo(tenantId);
}
