import { currentCallId, runForCall } from './context.ts';
import type { GuestCore } from './core.ts';

export type SetTimer = (callback: (...args: unknown[]) => void, delayMs?: number, ...args: unknown[]) => number;

export type TimerGlobals = Record<'setTimeout' | 'setInterval', SetTimer> &
  Record<'clearTimeout' | 'clearInterval', (id: number) => void>;

interface Timers {
  globals: TimerGlobals;
  /** Adds the earliest timer to `events`, if it is due. */
  takeDue(events: (() => void)[]): void;
  msUntilNext(): number;
}

interface Timer {
  id: number;
  dueAt: number;
  fire(this: void): void;
}

const { now } = Date;
const MAX_DELAY_MS = 2 ** 31 - 1;

/** All of a connector's timers live here, and cost the worker one timer between them. */
export function createTimers(maxTimers: number, onChange: () => void, runCallback: GuestCore['runCallback']): Timers {
  const byId = new Map<number, Timer>();
  /** Sorted by due time, then by id. */
  const queue: Timer[] = [];
  let lastId = 0;

  function placeOf({ dueAt, id }: Timer): number {
    let low = 0;
    for (let high = queue.length; low < high;) {
      const middle = (low + high) >>> 1;
      const other = queue[middle];
      if (other && (other.dueAt - dueAt || other.id - id) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  function schedule(timer: Timer, delayMs: number): void {
    timer.dueAt = now() + delayMs;
    queue.splice(placeOf(timer), 0, timer);
    onChange();
  }

  function clear(id: number): void {
    const timer = byId.get(id);
    if (!timer) return;
    byId.delete(id);
    const place = placeOf(timer);
    if (queue[place] === timer) queue.splice(place, 1);
  }

  function setter(repeats: boolean): SetTimer {
    return (callback, delay, ...args) => {
      if (typeof callback !== 'function') throw new TypeError("A timer's callback must be a function.");
      if (byId.size >= maxTimers) {
        const error = new RangeError(`A connector can have at most ${maxTimers} timers pending.`);
        throw Object.assign(error, { code: 'timer_limit_exceeded' });
      }
      const callId = currentCallId();
      const delayMs = Math.min(Math.max(Number(delay) || 1, 1), MAX_DELAY_MS);
      const timer: Timer = {
        id: ++lastId,
        dueAt: 0,
        fire() {
          if (!byId.has(timer.id)) return;
          if (repeats) schedule(timer, delayMs);
          else byId.delete(timer.id);
          runForCall(callId, () => runCallback(() => callback(...args)));
        },
      };
      byId.set(timer.id, timer);
      schedule(timer, delayMs);
      return timer.id;
    };
  }

  const msUntilNext = (): number => (queue[0] ? Math.max(queue[0].dueAt - now(), 0) : Infinity);

  return {
    globals: { setTimeout: setter(false), setInterval: setter(true), clearTimeout: clear, clearInterval: clear },
    takeDue(events) {
      const timer = msUntilNext() === 0 ? queue.shift() : undefined;
      if (timer) events.push(timer.fire);
    },
    msUntilNext,
  };
}
