import type { ConnectorHost } from '@fusegate/sdk/contracts';
import type { Limits } from '../limits.ts';
import type { AskWorker } from '../protocol/services.ts';
import type { Send } from './outbox.ts';
import type { TimerGlobals } from './timers.ts';

/**
 * What the web globals are built on. They are installed before the bundle runs, possibly while a snapshot is made, so
 * installing them must not read the clock or randomness, set a timer, send a record or ask the worker.
 */
export interface GuestCore {
  limits: Limits;
  /** Already at `globalThis[HOST_GLOBAL]`. */
  host: ConnectorHost;
  secrets(this: void): Record<string, string>;
  send: Send;
  askWorker: AskWorker;
  timers: TimerGlobals;
  /** Reports what the callback throws as an uncaught error. */
  runCallback(this: void, callback: () => void): void;
}
