import { createAbort } from './abort.ts';
import { createConsole } from './console.ts';
import { DOMException } from './dom-exception.ts';
import { createFetch } from './fetch.ts';
import { defineGlobals, defineLibraries } from './globals.ts';
import { Response } from './response.ts';
import { createServiceGlobals } from './services.ts';
import type { GuestCore } from './core.ts';

/** Defines every global that a connector sees. Gives the function that takes the host's answers to `fetch`. */
export function installGlobals(core: GuestCore): (kind: string, id: number, text: string) => void {
  const { limits, send, askWorker, timers, runCallback } = core;
  const requests = createFetch(limits, send);
  defineGlobals({
    console: createConsole(limits.maxLogLinesPerSecond, send),
    queueMicrotask: (callback: () => void): void => void Promise.resolve().then(() => runCallback(callback)),
    fetch: requests.fetch,
    Response,
    DOMException,
    ...timers,
    ...createAbort(timers.setTimeout, runCallback),
    ...createServiceGlobals(askWorker),
  });
  defineLibraries(askWorker);
  return requests.settle;
}
