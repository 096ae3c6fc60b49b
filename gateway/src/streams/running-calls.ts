// The calls that a node must see to their end before it stops. Their connections do not tell: a call whose client has
// left goes on, and is still to be recorded.
import { Roster } from '@fusegate/platform';
import { Fault } from '@fusegate/sdk/contracts';

const CUT_OFF =
  'The gateway shut down before this call ended, so its outcome is unknown. Check its effect before you repeat it.';

interface Stoppable {
  end(fault: Fault): void;
}

export class RunningCalls {
  readonly #calls = new Roster<Stoppable>();
  #lastId = 0;
  #cutOffWith: Fault | undefined;
  #onNone: (() => void) | undefined;

  /** Aborting `cutOff` stops every call, and any that comes later. */
  constructor(cutOff: AbortSignal) {
    cutOff.addEventListener('abort', () => {
      this.#cutOffWith = new Fault('outcome_unknown', CUT_OFF);
      for (const call of this.#calls.values()) call.end(this.#cutOffWith);
    });
  }

  /** Gives the id for `remove`. */
  add(call: Stoppable): number {
    if (this.#cutOffWith) call.end(this.#cutOffWith);
    this.#calls.add(++this.#lastId, call);
    return this.#lastId;
  }

  remove(id: number): void {
    this.#calls.delete(id);
    if (this.#calls.size === 0) this.#onNone?.();
  }

  /** To whatever runs it, a call that was cut off looks like one that its client has cancelled. */
  explain(fault: Fault): Fault {
    return (fault.code === 'cancelled' && this.#cutOffWith) || fault;
  }

  /** For one waiter. */
  async untilNone(): Promise<void> {
    if (this.#calls.size > 0) await new Promise<void>((resolve) => (this.#onNone = resolve));
  }
}
