import { Roster } from '@fusegate/platform';
import { Fault, type Call } from '@fusegate/sdk/contracts';
import { cancelled, MAY_HAVE_RUN } from './faults.ts';
import type { CallListener } from './target.ts';

export interface CallOrder {
  call: Call;
  timeoutMs: number;
  listener: CallListener | undefined;
}

interface PendingCall extends CallOrder {
  onAbort: (() => void) | undefined;
  deadline: number;
  resolve(json: string): void;
  reject(fault: Fault): void;
}

/** `abandonedWith` is set when the guest may still be working on the call. */
type OnEnd = (id: number, call: Call, abandonedWith?: Fault) => void;

export const MAX_TIMER_MS = 2 ** 31 - 1;

/** The calls that one isolate has yet to answer. They share one timer, set for the earliest deadline. */
export class PendingCalls {
  readonly #calls = new Roster<PendingCall>();
  readonly #onEnd: OnEnd;
  #timer: NodeJS.Timeout | undefined;
  #timerAt = Infinity;

  constructor(onEnd: OnEnd) {
    this.#onEnd = onEnd;
  }

  get size(): number {
    return this.#calls.size;
  }

  get(id: number): PendingCall | undefined {
    return this.#calls.get(id);
  }

  /** How long the most patient call will still wait. */
  longestWaitMs(): number {
    const now = performance.now();
    return this.#calls.values().reduce((longest, call) => Math.max(longest, call.deadline - now), 0);
  }

  add(id: number, { call, timeoutMs, listener }: CallOrder): Promise<string> {
    return new Promise((resolve, reject) => {
      const deadline = performance.now() + timeoutMs;
      const onAbort = listener?.signal && ((): void => this.#abandon(id, cancelled()));
      if (onAbort) listener?.signal?.addEventListener('abort', onAbort);
      this.#calls.add(id, { call, listener, onAbort, deadline, timeoutMs, resolve, reject });
      this.#wakeBy(deadline);
    });
  }

  /** An id that is not pending, such as that of a late answer, is ignored. */
  settle(id: number, outcome: string | Fault, abandonedWith?: Fault): void {
    const pending = this.#calls.get(id);
    if (!pending) return;
    this.#calls.delete(id);
    if (pending.onAbort) pending.listener?.signal?.removeEventListener('abort', pending.onAbort);
    if (typeof outcome === 'string') pending.resolve(outcome);
    else pending.reject(outcome);
    this.#onEnd(id, pending.call, abandonedWith);
  }

  close(fault: Fault): void {
    clearTimeout(this.#timer);
    for (const [id] of this.#calls.entries()) this.settle(id, fault);
  }

  #abandon(id: number, fault: Fault): void {
    this.settle(id, fault, fault);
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
    for (const [id, { deadline, timeoutMs }] of this.#calls.entries()) {
      if (deadline > now) earliest = Math.min(earliest, deadline);
      else
        this.#abandon(
          id,
          new Fault('deadline_exceeded', `The tool did not answer within ${timeoutMs} ms. ${MAY_HAVE_RUN}`),
        );
    }
    this.#wakeBy(earliest);
  }
}
