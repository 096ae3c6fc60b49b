// The runtime inside an isolate. It shares its built-ins with the connector, which can therefore bend it, but only to
// say false things about its own isolate. Its limits give authors clear errors; the worker and the host enforce theirs.
// The worker's two callbacks stay in closures and are given only primitives.
import { HOST_GLOBAL } from '@fusegate/sdk/contracts';
import type { Limits } from '../limits.ts';
import { describeError } from '../protocol/describe-error.ts';
import { SLICE_MS, type Guest } from '../protocol/guest.ts';
import { FROM_GUEST, readRecords, TO_GUEST } from '../protocol/records.ts';
import { createCalls } from './calls.ts';
import { createChannels } from './channel.ts';
import { currentCallId, followPromises } from './context.ts';
import { installGlobals } from './install.ts';
import { createLink } from './link.ts';
import { createOutbox } from './outbox.ts';
import { createTimers } from './timers.ts';

const { parse } = JSON;
const { now } = Date;

export function install(limits: Limits): Guest {
  const link = createLink();
  // Work can also resume on V8's own account, as after WebAssembly.compile. Then the worker must be told to look.
  let isWorkerComing = true;
  function requestEntry(): void {
    if (!isWorkerComing) link.wakeWorker();
    isWorkerComing = true;
  }

  const outbox = createOutbox(requestEntry);
  let speakingFor = 0;
  function sendForCall(kind: string, id: number, text: string): void {
    // Lines that are printed at start-up wait in the snapshot, and are printed at each wake.
    if (kind !== FROM_GUEST.log) link.needWorker('makes a request or throws');
    if (speakingFor !== currentCallId()) outbox.send(FROM_GUEST.speakingFor, (speakingFor = currentCallId()), '');
    outbox.send(kind, id, text);
  }
  function runCallback(callback: () => void): void {
    try {
      callback();
    } catch (error) {
      sendForCall(FROM_GUEST.uncaught, 0, describeError(error));
    }
  }
  function onTimerSet(): void {
    link.needWorker('sets a timer');
    requestEntry();
  }

  const channels = createChannels(limits, outbox.send);
  const calls = createCalls({ limits, link, send: outbox.send, channels });
  const timers = createTimers(limits.maxTimers, onTimerSet, runCallback);
  const events: (() => void)[] = [];

  followPromises();
  Object.defineProperty(globalThis, HOST_GLOBAL, { value: calls.host, writable: true, configurable: true });
  const settle = installGlobals({
    limits,
    host: calls.host,
    secrets: link.secrets,
    send: sendForCall,
    askWorker: link.askWorker,
    timers: timers.globals,
    runCallback,
  });

  function breakDown(error: unknown): void {
    outbox.send(FROM_GUEST.brokeDown, 0, describeError(error));
  }

  function accept(kind: string, id: number, text: string): void {
    if (kind === TO_GUEST.caller) return calls.setCaller(text);
    if (kind === TO_GUEST.call) return calls.enqueue(id, text);
    if (kind === TO_GUEST.cancel) calls.drop(id);
    const isForChannel = kind === TO_GUEST.cancel || kind === TO_GUEST.answer || kind === TO_GUEST.askFailed;
    events.push(() => (isForChannel ? channels.receive(kind, id, text) : settle(kind, id, text)));
  }

  // One event to an entry, so that all it sets off has run before the next, as on the web. New calls take turns with
  // events, so that neither can starve the other.
  let lastRanEvent = false;
  /** Of the first entry since the last drain. */
  let enteredAtMs: number | undefined;
  function runSlice(): void {
    if (enteredAtMs === undefined) enteredAtMs = now();
    else if (now() >= enteredAtMs + SLICE_MS) return;
    if (events.length === 0) timers.takeDue(events);
    const event = lastRanEvent && calls.hasWaiting() ? undefined : events.shift();
    lastRanEvent = event !== undefined;
    if (event) runCallback(event);
    else calls.runSlice().catch(breakDown);
  }

  function drain(): string {
    const batch = outbox.take();
    const hasWork = events.length > 0 || calls.hasWaiting() || outbox.hasMore();
    isWorkerComing = hasWork;
    const waitMs = hasWork ? 0 : timers.msUntilNext();
    enteredAtMs = undefined;
    return `${waitMs} ${events.length}\n${batch}`;
  }

  function enter(batch?: string): string | undefined {
    if (batch === undefined) return drain();
    isWorkerComing = true;
    try {
      readRecords(batch, accept);
      runSlice();
    } catch (error) {
      breakDown(error);
    }
    return undefined;
  }

  return Object.freeze<Guest>({
    attach(configJson, ask, wake) {
      link.attach({ config: parse(configJson), ask, wake });
      return enter;
    },
    beginDetached: (ask) => link.beginDetached(ask),
    endDetached: () => link.endDetached() || (calls.hasConnector() ? '' : 'its start-up ends before it has a server'),
  });
}
