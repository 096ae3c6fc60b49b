import { TO_GUEST } from '../protocol/records.ts';
import { MAX_OPEN_OPERATIONS } from '../protocol/subtle.ts';
import { createConsole } from './console.ts';
import type { GuestCore } from './core.ts';
import { createCrypto } from './crypto.ts';
import { AbortController, AbortSignal } from './events/abort.ts';
import { DOMException } from './events/dom-exception.ts';
import { CustomEvent, Event, EventTarget } from './events/event-target.ts';
import { createExchanges } from './exchanges.ts';
import { createFetch } from './fetch/fetch.ts';
import { Headers } from './fetch/headers.ts';
import { Request } from './fetch/request.ts';
import { Response } from './fetch/response.ts';
import { defineGlobals, defineLibraries } from './globals.ts';
import { createPerformance, createProcess } from './process.ts';

/** Some API clients refuse to start without this class, even when they will only ever fetch. */
class WebSocket {
  constructor() {
    throw new DOMException('A connector cannot open a WebSocket. Use fetch.', 'NotSupportedError');
  }
}

/** Defines every global that a connector sees. Gives the function that takes answers to `fetch` and `crypto.subtle`. */
export function installGlobals(core: GuestCore): (kind: string, id: number, text: string) => void {
  const { limits, send, askWorker, timers, runCallback } = core;
  const requests = createFetch(core);
  const operations = createExchanges<string>({
    maxOpen: MAX_OPEN_OPERATIONS,
    start: (id, request) => void askWorker('subtle', `${id}\n${request}`),
  });
  const performance = createPerformance();
  defineGlobals({
    self: globalThis,
    navigator: { userAgent: 'Fusegate' },
    console: createConsole(limits.maxLogLinesPerSecond, send),
    crypto: createCrypto(askWorker),
    performance,
    process: createProcess(performance),
    queueMicrotask: (callback: () => void): void => void Promise.resolve().then(() => runCallback(callback)),
    fetch: requests.fetch,
    Headers,
    Request,
    Response,
    AbortController,
    AbortSignal,
    CustomEvent,
    DOMException,
    Event,
    EventTarget,
    WebSocket,
    ...timers,
  });
  defineLibraries({ ...core, askSubtle: operations.ask });
  return (kind, id, text) => (kind === TO_GUEST.served ? operations.settle(id, text) : requests.settle(kind, id, text));
}
