import { nameInterfaces } from '../interfaces.ts';
import { DOMException } from './dom-exception.ts';
import { Event, EventTarget, ON_LISTENERS } from './event-target.ts';

/**
 * What aborts a signal of `timeout` or `any`. It is watched only while the signal has listeners, and otherwise looked
 * at on demand. A busy connector makes such a signal for every request, and would soon have no timers left.
 */
interface Cause {
  /** The reason to abort, if there is one by now. */
  look(): unknown;
  /** Gives the function that ends the watch. */
  watch(onAbort: (reason: unknown) => void): () => void;
}

let abort: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal extends EventTarget {
  #reason: unknown;
  #cause: Cause | undefined;
  #endWatch: (() => void) | undefined;
  #onabort: ((event: Event) => unknown) | null = null;
  readonly #callHandler = (event: Event): unknown => this.#onabort?.(event);

  static {
    abort = (signal, reason = new DOMException('This operation was aborted', 'AbortError')) => {
      if (signal.#reason !== undefined) return;
      signal.#settle(reason);
      signal.dispatchEvent(new Event('abort'));
    };
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  static timeout(delayMs: number): AbortSignal {
    if (!(delayMs >= 0)) throw new TypeError('AbortSignal.timeout takes a number of milliseconds.');
    const dueAt = Date.now() + Math.max(delayMs, 1);
    const timedOut = (): DOMException => new DOMException('The operation was aborted due to timeout', 'TimeoutError');
    const signal = new AbortSignal();
    let timer: ReturnType<typeof setTimeout> | undefined;
    signal.#cause = {
      // Once it is watched, only the timer aborts it. So a listener that comes just as time runs out is still called.
      look: () => (timer === undefined && Date.now() > dueAt ? timedOut() : undefined),
      watch(onAbort) {
        timer = setTimeout(() => onAbort(timedOut()), dueAt - Date.now());
        return () => {
          clearTimeout(timer);
          timer = undefined;
        };
      },
    };
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    const sources = [...signals];
    const look = (): unknown => sources.find((source) => source.aborted)?.reason;
    const signal = new AbortSignal();
    signal.#reason = look();
    if (signal.#reason !== undefined) return signal;
    signal.#cause = {
      look,
      watch(onAbort) {
        const follow = (): void => onAbort(look());
        for (const source of sources) source.addEventListener('abort', follow);
        return () => sources.forEach((source) => source.removeEventListener('abort', follow));
      },
    };
    return signal;
  }

  get aborted(): boolean {
    return this.reason !== undefined;
  }

  get reason(): unknown {
    if (!this.#endWatch) this.#catchUp();
    return this.#reason;
  }

  get onabort(): ((event: Event) => unknown) | null {
    return this.#onabort;
  }

  set onabort(handler: ((event: Event) => unknown) | null) {
    this.#onabort = typeof handler === 'function' ? handler : null;
    if (this.#onabort) this.addEventListener('abort', this.#callHandler);
    else this.removeEventListener('abort', this.#callHandler);
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.#reason;
  }

  override [ON_LISTENERS](type: string, hasListeners: boolean): void {
    if (type !== 'abort') return;
    if (!hasListeners) {
      this.#endWatch?.();
      this.#endWatch = undefined;
    } else if (!this.#endWatch) {
      this.#endWatch = this.#cause?.watch((reason) => abort(this, reason));
      this.#catchUp();
    }
  }

  /** Takes note of an abort that came while nobody listened. */
  #catchUp(): void {
    const reason = this.#cause?.look();
    if (reason !== undefined) this.#settle(reason);
  }

  #settle(reason: unknown): void {
    this.#reason = reason;
    this.#cause = undefined;
    this[ON_LISTENERS]('abort', false);
  }
}

export class AbortController {
  readonly #signal = new AbortSignal();

  get signal(): AbortSignal {
    return this.#signal;
  }

  abort(reason?: unknown): void {
    abort(this.#signal, reason);
  }
}

nameInterfaces({ AbortController, AbortSignal });
