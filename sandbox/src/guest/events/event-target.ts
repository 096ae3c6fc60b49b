// The DOM standard's events, without a tree: an event has one target, and nothing to bubble through.
import { nameInterfaces } from '../interfaces.ts';

type Callback = ((event: Event) => unknown) | { handleEvent(event: Event): unknown };
type ListenerOptions = boolean | { capture?: boolean; once?: boolean; signal?: AbortSignal };

interface EventOptions {
  bubbles?: boolean;
  cancelable?: boolean;
  composed?: boolean;
}

interface Listener {
  callback: Callback;
  capture: boolean;
  once: boolean;
}

/** A subclass's method under this key hears whether a type of event has listeners, whenever that may have changed. */
export const ON_LISTENERS = Symbol('onListeners');

const stopped = new WeakSet<Event>();

export class Event {
  readonly type: string;
  readonly bubbles: boolean;
  readonly cancelable: boolean;
  readonly composed: boolean;
  readonly isTrusted = false;
  readonly timeStamp = performance.now();
  defaultPrevented = false;
  target: EventTarget | null = null;
  currentTarget: EventTarget | null = null;

  constructor(type: string, options?: EventOptions) {
    if (type === undefined) throw new TypeError('An event needs a type.');
    this.type = String(type);
    this.bubbles = Boolean(options?.bubbles);
    this.cancelable = Boolean(options?.cancelable);
    this.composed = Boolean(options?.composed);
  }

  get eventPhase(): number {
    return this.currentTarget ? 2 : 0;
  }

  composedPath(): EventTarget[] {
    return this.currentTarget ? [this.currentTarget] : [];
  }

  preventDefault(): void {
    this.defaultPrevented = this.cancelable;
  }

  stopPropagation(): void {}

  stopImmediatePropagation(): void {
    stopped.add(this);
  }
}

export class CustomEvent extends Event {
  readonly detail: unknown;

  constructor(type: string, options?: EventOptions & { detail?: unknown }) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

function captures(options: ListenerOptions | undefined): boolean {
  return Boolean(typeof options === 'object' ? options?.capture : options);
}

export class EventTarget {
  readonly #listeners = new Map<string, Set<Listener>>();

  addEventListener(type: string, callback: Callback | null, options?: ListenerOptions): void {
    const { once = false, signal } = (typeof options === 'object' && options) || {};
    const capture = captures(options);
    if (!callback || signal?.aborted || this.#find(type, callback, capture)) return;
    const listener = { callback, capture, once };
    this.#listeners.set(type, (this.#listeners.get(type) ?? new Set<Listener>()).add(listener));
    signal?.addEventListener('abort', () => this.#remove(type, listener), { once: true });
    this[ON_LISTENERS](type, true);
  }

  removeEventListener(type: string, callback: Callback | null, options?: ListenerOptions): void {
    const listener = this.#find(type, callback, captures(options));
    if (listener) this.#remove(type, listener);
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) throw new TypeError('dispatchEvent takes an Event.');
    const listeners = this.#listeners.get(event.type) ?? new Set();
    event.target = event.currentTarget = this;
    for (const listener of Array.from(listeners)) {
      if (stopped.has(event)) break;
      if (!listeners.has(listener)) continue;
      if (listener.once) this.#remove(event.type, listener);
      this.#notify(listener.callback, event);
    }
    stopped.delete(event);
    event.currentTarget = null;
    return !event.defaultPrevented;
  }

  [ON_LISTENERS](_type: string, _hasListeners: boolean): void {}

  #notify(callback: Callback, event: Event): void {
    try {
      if (typeof callback === 'function') callback.call(this, event);
      else callback.handleEvent(event);
    } catch (error) {
      // It is reported as uncaught, and the other listeners still run.
      queueMicrotask(() => {
        throw error;
      });
    }
  }

  #find(type: string, callback: Callback | null, capture: boolean): Listener | undefined {
    for (const listener of this.#listeners.get(type) ?? []) {
      if (listener.callback === callback && listener.capture === capture) return listener;
    }
    return undefined;
  }

  #remove(type: string, listener: Listener): void {
    const listeners = this.#listeners.get(type);
    if (listeners?.delete(listener)) this[ON_LISTENERS](type, listeners.size > 0);
  }
}

nameInterfaces({ Event, CustomEvent, EventTarget });
