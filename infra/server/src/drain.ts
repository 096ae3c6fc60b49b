// How a node stops. Each stage has a deadline, so the whole takes at most the delay, the timeout and FLUSH_MS.
import { setTimeout as sleep } from 'node:timers/promises';
import type { RunningCalls } from '@fusegate/gateway';
import type { Log } from '@fusegate/platform';
import type { Listener } from './listen.ts';

const FLUSH_MS = 15_000;
const FLUSH_AFTER_SECOND_SIGNAL_MS = 3000;
/** Someone at a terminal is waiting. */
const AFTER_CTRL_C: DrainSettings = { delayMs: 0, timeoutMs: 1000 };
/** For the answers of calls that were cut off to reach their clients. */
const LAST_ANSWERS_MS = 500;
/** A terminal or a service manager signals every process, and each launcher passes the signal on again. */
const ECHO_MS = 1000;

export interface DrainSettings {
  /** How long the node serves on after its readiness has dropped. */
  delayMs: number;
  /** How long running calls get after that. */
  timeoutMs: number;
}

export interface Drain {
  /** The node is no longer ready, but serves whatever still comes. */
  leaving: AbortSignal;
  /** The port closes, and listening streams end. */
  closing: AbortSignal;
  /** Nothing runs any longer, and what is in memory is flushed. */
  cutOff: AbortSignal;
  /** Closes the port, and resolves once every call has been recorded and answered. */
  finishRequests(listener: Listener, calls: RunningCalls): Promise<void>;
}

export async function untilAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
}

export function drainOnSignal(settings: DrainSettings, log: Log): Drain {
  const [leaving, closing, cutOff] = [new AbortController(), new AbortController(), new AbortController()];
  let askedAtMs: number | undefined;

  function exitAfter(ms: number): void {
    setTimeout(() => {
      log.error({ afterMs: ms }, 'stopping before everything was flushed');
      process.exit(1);
    }, ms);
  }

  function begin(signal: NodeJS.Signals): void {
    const { delayMs, timeoutMs } = signal === 'SIGINT' ? AFTER_CTRL_C : settings;
    log.info({ signal, delayMs, timeoutMs }, 'draining; a second signal stops at once');
    leaving.abort();
    setTimeout(() => closing.abort(), delayMs);
    setTimeout(() => cutOff.abort(), delayMs + timeoutMs);
  }

  function onSignal(signal: NodeJS.Signals): void {
    if (askedAtMs === undefined) {
      askedAtMs = performance.now();
      begin(signal);
    } else if (performance.now() - askedAtMs >= ECHO_MS) {
      closing.abort();
      cutOff.abort();
      exitAfter(FLUSH_AFTER_SECOND_SIGNAL_MS);
    }
  }

  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, onSignal);
  cutOff.signal.addEventListener('abort', () => exitAfter(FLUSH_MS));

  return {
    leaving: leaving.signal,
    closing: closing.signal,
    cutOff: cutOff.signal,
    async finishRequests(listener, calls) {
      const answered = listener.finish();
      await Promise.race([answered, untilAborted(cutOff.signal)]);
      await calls.untilNone();
      cutOff.abort();
      await Promise.race([answered, sleep(LAST_ANSWERS_MS)]);
    },
  };
}
