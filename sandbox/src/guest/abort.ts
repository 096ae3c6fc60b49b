import { DOMException } from './dom-exception.ts';
import type { SetTimer } from './timers.ts';

type Listener = ((event: object) => void) | { handleEvent(event: object): void };

export function createAbort(setTimeout: SetTimer, runCallback: (callback: () => void) => void): object {
  let abort: (signal: AbortSignal, reason: unknown) => void;

  class AbortSignal {
    onabort: Listener | null = null;
    #reason: unknown;
    readonly #listeners = new Set<Listener>();

    static {
      abort = (signal, reason = new DOMException('This operation was aborted', 'AbortError')) => {
        if (signal.aborted) return;
        signal.#reason = reason;
        const event = { type: 'abort', target: signal, currentTarget: signal };
        for (const listener of [signal.onabort, ...signal.#listeners]) {
          runCallback(() =>
            typeof listener === 'function' ? listener.call(signal, event) : listener?.handleEvent(event),
          );
        }
        signal.#listeners.clear();
      };
    }

    static abort(reason?: unknown): AbortSignal {
      const signal = new AbortSignal();
      abort(signal, reason);
      return signal;
    }

    static timeout(delayMs: number): AbortSignal {
      const signal = new AbortSignal();
      setTimeout(() => abort(signal, new DOMException('The operation timed out', 'TimeoutError')), delayMs);
      return signal;
    }

    static any(sources: Iterable<AbortSignal>): AbortSignal {
      const signal = new AbortSignal();
      for (const source of sources) {
        if (source.aborted) abort(signal, source.reason);
        if (signal.aborted) break;
        const follow = (): void => abort(signal, source.reason);
        source.addEventListener('abort', follow);
        signal.addEventListener('abort', () => source.removeEventListener('abort', follow));
      }
      return signal;
    }

    get aborted(): boolean {
      return this.#reason !== undefined;
    }

    get reason(): unknown {
      return this.#reason;
    }

    throwIfAborted(): void {
      if (this.aborted) throw this.#reason;
    }

    addEventListener(type: string, listener: Listener): void {
      if (type === 'abort') this.#listeners.add(listener);
    }

    removeEventListener(type: string, listener: Listener): void {
      if (type === 'abort') this.#listeners.delete(listener);
    }
  }

  class AbortController {
    readonly signal = new AbortSignal();

    abort(reason?: unknown): void {
      abort(this.signal, reason);
    }
  }

  return { AbortController, AbortSignal };
}
