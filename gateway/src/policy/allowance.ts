// Patterns, detectors and masks run in the gateway's own thread, on rules and data that one tenant may both choose. So
// each long run has a deadline, and a tenant whose runs are slow is refused before its neighbours feel it.
import { createContext, Script } from 'node:vm';
import { Fault } from '@fusegate/sdk/contracts';
import { LRUCache } from 'lru-cache';

/** A run may take this long beyond what is free. */
const DEADLINE_MS = 250;
/** What costs about as much as the rest of a call of that size is free. */
const FREE_MS = 1;
const FREE_CHARS_PER_MS = 20_000;
/** A step takes some 5 ns. So few are always free, and are never refused. */
const FREE_STEPS = 200_000;
/** So few need no deadline, which costs some 100 µs. */
const SHORT_STEPS = 20_000_000;

/** `share` is of the thread's time. One principal cannot use up its tenant's. */
const TENANT = { share: 0.05, burstMs: 500 };
const PRINCIPAL = { share: 0.025, burstMs: 200 };

interface Job<Result> {
  chars: number;
  /** The most that it can take. */
  steps: number;
  /** What the caller should do when it is refused. */
  advice: string;
  /** May be stopped anywhere, so it must change nothing that outlives it. */
  work(this: void): Result;
}

export interface Allowance {
  run<Result>(job: Job<Result>): Result;
}

class Debt {
  ms = 0;
  #settledAtMs = 0;
  readonly #terms: typeof TENANT;

  constructor(terms: typeof TENANT) {
    this.#terms = terms;
  }

  isTooHigh(nowMs: number): boolean {
    this.ms = Math.max(0, this.ms - (nowMs - this.#settledAtMs) * this.#terms.share);
    this.#settledAtMs = nowMs;
    return this.ms > this.#terms.burstMs;
  }
}

const tenants = new LRUCache<string, Debt>({ max: 20_000, memoMethod: () => new Debt(TENANT) });
const principals = new LRUCache<string, Debt>({ max: 20_000, memoMethod: () => new Debt(PRINCIPAL) });
const holder: { work?: () => unknown } = createContext({});
const callWork = new Script('work()');

function tooSlow(advice: string): Fault {
  return new Fault('too_large', `This server's patterns took too long on this data. ${advice}`);
}

function runWithDeadline<Result>({ work, advice }: Job<Result>, freeMs: number): Result {
  holder.work = work;
  try {
    return callWork.runInContext(holder, { timeout: Math.ceil(freeMs + DEADLINE_MS) });
  } catch (error) {
    throw Reflect.get(Object(error), 'code') === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? tooSlow(advice) : error;
  } finally {
    holder.work = undefined;
  }
}

/** The wall clock runs on while a busy machine serves other processes, and the CPU's clock moves in coarse ticks. */
function chargeFor(wallMs: number, { user, system }: NodeJS.CpuUsage): number {
  return wallMs >= DEADLINE_MS ? wallMs : Math.min(wallMs, (user + system) / 1000);
}

/** Name the principal when it chose the data. */
export function allowanceOf(tenantId: string, principalId?: string): Allowance {
  return {
    run(job) {
      if (job.steps < FREE_STEPS) return job.work();
      const debts = [tenants.memo(tenantId), ...(principalId ? [principals.memo(tenantId + principalId)] : [])];
      const startedAtMs = performance.now();
      if (debts.some((debt) => debt.isTooHigh(startedAtMs))) throw tooSlow(job.advice);
      const freeMs = FREE_MS + job.chars / FREE_CHARS_PER_MS;
      const cpuBefore = process.threadCpuUsage();
      try {
        return job.steps < SHORT_STEPS ? job.work() : runWithDeadline(job, freeMs);
      } finally {
        const spentMs = chargeFor(performance.now() - startedAtMs, process.threadCpuUsage(cpuBefore));
        const owedMs = Math.min(DEADLINE_MS, Math.max(0, spentMs - freeMs));
        for (const debt of debts) debt.ms += owedMs;
      }
    },
  };
}
