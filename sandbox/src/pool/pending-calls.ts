import { Fault } from '@fusegate/sdk/contracts';
import { MAY_HAVE_RUN } from './faults.ts';

interface PendingCall {
  deadline: number;
  timeoutMs: number;
  resolve(json: string): void;
  reject(fault: Fault): void;
}

export const MAX_TIMER_MS = 2 ** 31 - 1;

/** The calls that one isolate has yet to answer. They share one timer, set for the earliest deadline. */
export class PendingCalls {
  readonly #calls = new Map<number, PendingCall>();
  readonly #onEmpty: () => void;
  #timer: NodeJS.Timeout | undefined;
  #timerAt = Infinity;

  constructor(onEmpty: () => void) {
    this.#onEmpty = onEmpty;
  }

  get size(): number {
    return this.#calls.size;
  }

  has(id: number): boolean {
    return this.#calls.has(id);
  }

  /** How long the most patient call will still wait. */
  longestWaitMs(): number {
    const now = performance.now();
    return this.#calls.values().reduce((longest, call) => Math.max(longest, call.deadline - now), 0);
  }

  add(id: number, timeoutMs: number): Promise<string> {
    return new Promise((resolve, reject) => {
      const deadline = performance.now() + timeoutMs;
      this.#calls.set(id, { deadline, timeoutMs, resolve, reject });
      this.#wakeBy(deadline);
    });
  }

  /** An id that is not pending, such as that of a late answer, is ignored. */
  settle(id: number, outcome: string | Fault): void {
    const call = this.#calls.get(id);
    if (!call) return;
    this.#calls.delete(id);
    if (typeof outcome === 'string') call.resolve(outcome);
    else call.reject(outcome);
    if (this.#calls.size === 0) this.#onEmpty();
  }

  close(fault: Fault): void {
    clearTimeout(this.#timer);
    for (const call of this.#calls.values()) call.reject(fault);
    this.#calls.clear();
  }

  #wakeBy(deadline: number): void {
    if (deadline >= this.#timerAt) return;
    clearTimeout(this.#timer);
    this.#timerAt = deadline;
    const delayMs = Math.min(Math.max(Math.ceil(deadline - performance.now()), 1), MAX_TIMER_MS);
    this.#timer = setTimeout(() => this.#expire(), delayMs);
  }

  #expire(): void {
    const now = performance.now();
    let earliest = (this.#timerAt = Infinity);
    for (const [id, { deadline, timeoutMs }] of this.#calls) {
      if (deadline > now) earliest = Math.min(earliest, deadline);
      else
        this.settle(
          id,
          new Fault('deadline_exceeded', `The tool did not answer within ${timeoutMs} ms. ${MAY_HAVE_RUN}`),
        );
    }
    this.#wakeBy(earliest);
  }
}
