// The host's view of one isolate. Whatever arrives under its id is a claim by the tenant's code: it can settle this
// isolate's calls and use this isolate's network, services and log, and nothing else. A call is sent once, never again.
import type { Log } from '@fusegate/platform';
import { Fault, type Call } from '@fusegate/sdk/contracts';
import type { Limits } from '../limits.ts';
import { FRAME, type Frame } from '../protocol/frames.ts';
import { FULL_BATCH_RECORDS, type GuestConfig } from '../protocol/guest.ts';
import { createLogBudget } from '../protocol/log-budget.ts';
import {
  CALL_LIMIT_CODES,
  formatRecord,
  FROM_GUEST,
  LOG_LEVELS,
  MAX_TEXT_CHARS,
  readRecords,
  splitHead,
  TO_GUEST,
} from '../protocol/records.ts';
import { resultFits } from '../protocol/results.ts';
import { decode } from './decode.ts';
import { faultOfStop, faultOfWorkerEnd, notStarted, resultTooDeep, resultTooLarge, tooManyCalls } from './faults.ts';
import { Outbound, type Network } from './outbound.ts';
import { createPacer } from './pacer.ts';
import { PendingCalls, type CallOrder } from './pending-calls.ts';
import { Reporter, type Output } from './reporter.ts';
import { ServiceRequests } from './service-requests.ts';
import type { Start } from './starts.ts';
import type { Target } from './target.ts';
import type { Occupant, WorkerEnd, WorkerProcess } from './worker-process.ts';

type Caller = Pick<Call, 'principal' | 'headers'>;

interface IsolateOptions {
  config: GuestConfig;
  limits: Limits;
  log: Log;
  /** These two are absent during an inspection. */
  network?: Network;
  target?: Target;
  onOutput(this: void, output: Output): void;
  onRegistered?(manifestJson: string): void;
  /** No call has started, and all still wait: `boot` it again, or `close` it. */
  onSnapshotFailed?(): void;
  /** `details` is for the author, and may hold stack frames. */
  onClosed(fault: Fault, details: string | undefined): void;
}

export class HostedIsolate implements Occupant {
  readonly #options: IsolateOptions;
  readonly #limits: Limits;
  readonly #reporter: Reporter;
  readonly #calls = new PendingCalls((id, call, abandonedWith) => this.#onCallEnd(id, call, abandonedWith));
  readonly #spendNotice: () => number;
  readonly #services: ServiceRequests;
  readonly #outbound: Outbound;
  /** The tenant's bytes that the host is holding. */
  readonly #inFlight: { bytes: number };
  readonly #pace = createPacer();
  #state: 'waking' | 'restoring' | 'ready' | 'closed' = 'waking';
  #place: { worker: WorkerProcess; id: number } | undefined;
  /** Calls stay here until the connector has registered, so it is certain that they did not start. */
  readonly #held = new Map<number, { caller: Caller; record: string }>();
  #batch = '';
  #lastCaller: Caller | undefined;
  #lastCallId = 0;
  /** The call that the guest says its output belongs to. */
  #speakingFor = 0;
  #bootTimer: NodeJS.Timeout | undefined;
  #isRetired = false;

  constructor(options: IsolateOptions) {
    const { config, limits, log, network, target } = options;
    const reply = (kind: string, id: number, text: string): void => this.#send(formatRecord(kind, id, text));
    this.#options = options;
    this.#limits = limits;
    this.#reporter = new Reporter(options.onOutput, config.secrets, limits.maxLogLinesPerSecond);
    this.#spendNotice = createLogBudget(2 * limits.maxNoticesPerSecond);
    this.#inFlight = network?.inFlight ?? { bytes: 0 };
    this.#services = new ServiceRequests({ target, limits, inFlight: this.#inFlight, log, reply });
    this.#outbound = new Outbound({ network, limits, reply, longestWaitMs: () => this.#calls.longestWaitMs() });
  }

  get isBusy(): boolean {
    return this.#calls.size > 0;
  }

  get isRetired(): boolean {
    return this.#isRetired;
  }

  get isClosed(): boolean {
    return this.#state === 'closed';
  }

  boot(worker: WorkerProcess, { image, script }: Start): void {
    const { bootMs } = this.#limits;
    const id = worker.admit(this);
    this.#place = { worker, id };
    this.#state = image?.kind === 'snapshot' ? 'restoring' : 'waking';
    if (image) worker.send(FRAME[image.kind], id, image.bytes);
    worker.send(FRAME.boot, id, `${JSON.stringify(this.#options.config)}\n${script}`);
    this.#bootTimer = setTimeout(() => {
      this.#fail(new Fault('connector_failed', `The connector did not start its server within ${bootMs} ms.`));
    }, bootMs);
  }

  run(order: CallOrder): Promise<string> {
    const { call, timeoutMs } = order;
    if (this.#calls.size >= this.#limits.maxConcurrentCalls) throw tooManyCalls(this.#limits);
    if (this.#inFlight.bytes > this.#limits.maxBytesInFlight) throw notStarted("This tenant's connectors are behind.");
    const id = ++this.#lastCallId;
    const record = formatRecord(
      TO_GUEST.call,
      id,
      `[${Date.now() + timeoutMs},${JSON.stringify({ ...call, principal: undefined, headers: undefined })}]`,
    );
    const answer = this.#calls.add(id, order);
    this.#outbound.allowForCall(this.#calls.size);
    if (this.#state === 'ready') this.#sendCall(call, record);
    else this.#held.set(id, { caller: call, record });
    return answer;
  }

  /** Lets running calls finish, then closes. */
  retire(): void {
    this.#isRetired = true;
    this.#closeIfUnwanted();
  }

  /** Discards the isolate. The calls that it has not answered fail with `fault`. */
  close(fault: Fault, details?: string): void {
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    this.#leaveWorker();
    this.#outbound.close();
    this.#calls.close(fault);
    this.#options.onClosed(fault, details);
  }

  onWorkerEnd(end: WorkerEnd): void {
    const fault = faultOfWorkerEnd(end, this.#state === 'ready', this.#limits);
    if (end === 'crashed') this.#fail(fault);
    else this.close(fault);
  }

  receive({ kind, payload }: Frame): void {
    const text = decode(payload);
    if (kind === FRAME.records) this.#receiveRecords(text);
    else if (kind === FRAME.lastWords) this.#receiveRecords(text, FROM_GUEST.log);
    else if (kind === FRAME.unhandled) this.#onUncaught(text, undefined);
    else if (kind === FRAME.stopped) {
      const [reason, details] = splitHead(text);
      if (reason !== 'cpu' && reason !== 'memory') this.#crash(details);
      else this.#fail(faultOfStop(reason, this.#state === 'ready', this.#limits));
    }
  }

  #leaveWorker(): void {
    clearTimeout(this.#bootTimer);
    this.#place?.worker.evict(this.#place.id);
    this.#place = undefined;
  }

  #fail(fault: Fault, details?: string): void {
    if (this.#state !== 'restoring') return this.close(fault, details);
    this.#state = 'waking';
    this.#leaveWorker();
    this.#options.onSnapshotFailed?.();
  }

  #crash(description: string): void {
    const summary = this.#state === 'ready' ? 'The connector broke down' : 'The connector failed to start';
    this.#fail(this.#reporter.explain('connector_failed', summary, description), this.#reporter.clean(description));
  }

  #closeIfUnwanted(): void {
    // Before it has a worker there is no timer to end it, but nobody is waiting for it any more either.
    const isUnwanted = this.#isRetired || this.#place === undefined;
    if (isUnwanted && !this.isBusy) this.close(notStarted('The connector was put to sleep.'));
  }

  #onCallEnd(id: number, call: Call, abandonedWith: Fault | undefined): void {
    this.#services.end(call);
    if (abandonedWith && !this.#held.delete(id)) {
      const { code, message } = abandonedWith;
      this.#send(formatRecord(TO_GUEST.cancel, id, JSON.stringify({ code, message })));
    }
    this.#closeIfUnwanted();
  }

  /** A caller is most of a call's text, so it is named only when it changes. */
  #sendCall({ principal, headers }: Caller, record: string): void {
    if (this.#lastCaller?.principal !== principal || this.#lastCaller.headers !== headers) {
      this.#lastCaller = { principal, headers };
      this.#send(formatRecord(TO_GUEST.caller, 0, JSON.stringify(this.#lastCaller)));
    }
    this.#send(record);
  }

  /** All that is sent in one turn of the event loop travels in one frame. It counts as held until the worker reads it. */
  #send(record: string): void {
    if (this.#batch === '') setImmediate(() => this.#flush());
    this.#batch += record;
    this.#inFlight.bytes += record.length;
  }

  #flush(): void {
    const { length } = this.#batch;
    const release = (): void => void (this.#inFlight.bytes -= length);
    if (this.#place) this.#place.worker.sendRecords(this.#place.id, this.#batch, release);
    else release();
    this.#batch = '';
  }

  #receiveRecords(batch: string, onlyKind?: string): void {
    let count = 0;
    try {
      readRecords(batch, (kind, id, text) => {
        if (++count > FULL_BATCH_RECORDS) throw new Error('A batch has too many records.');
        if (this.#place && kind === (onlyKind ?? kind)) this.#receiveRecord(kind, id, text);
      });
    } catch {
      this.#crash('It sent a malformed message.');
    }
  }

  #receiveRecord(kind: string, id: number, text: string): void {
    switch (kind) {
      case FROM_GUEST.result:
        return this.#calls.settle(id, this.#fits(text) ? text : resultTooLarge(this.#limits));
      case FROM_GUEST.resultTooLarge:
        return this.#calls.settle(id, resultTooLarge(this.#limits));
      case FROM_GUEST.resultTooDeep:
        return this.#calls.settle(id, resultTooDeep(this.#limits));
      case FROM_GUEST.resultInvalid:
        return this.#failAndRetire(id, this.#reporter.explain('result_invalid', "The tool's result is not JSON", text));
      case FROM_GUEST.threw:
        return this.#onThrew(id, ...splitHead(text));
      case FROM_GUEST.registered:
        return this.#onRegistered(text);
      case FROM_GUEST.speakingFor:
        return void (this.#speakingFor = id);
      case FROM_GUEST.uncaught:
        return this.#onUncaught(text, this.#speaker());
      case FROM_GUEST.brokeDown:
        return this.#crash(text);
      case FROM_GUEST.log:
        return this.#reporter.print({
          source: 'console',
          level: LOG_LEVELS[id] ?? 'info',
          text,
          callId: this.#speaker(),
        });
      case FROM_GUEST.request:
        return this.#onRequest(id, text, this.#speaker());
      case FROM_GUEST.abortRequest:
        return this.#pace(() => this.#outbound.abort(id));
      case FROM_GUEST.notice:
        return this.#onNotice(id, text);
      case FROM_GUEST.ask:
        return this.#onAsk(id, ...splitHead(text));
      default:
        throw new Error('A record is of no known kind.');
    }
  }

  #speaker(): string | undefined {
    return this.#calls.get(this.#speakingFor)?.call.callId;
  }

  #fits(sent: string): boolean {
    return resultFits(sent, this.#limits.maxResultBytes);
  }

  #onRegistered(manifestJson: string): void {
    if (this.#state === 'ready') return;
    if (!this.#fits(manifestJson)) return this.#crash(`Its manifest is over ${this.#limits.maxResultBytes} bytes.`);
    this.#state = 'ready';
    clearTimeout(this.#bootTimer);
    for (const { caller, record } of this.#held.values()) this.#sendCall(caller, record);
    this.#held.clear();
    this.#options.onRegistered?.(manifestJson);
  }

  #onThrew(id: number, claimedCode: string, text: string): void {
    const code = CALL_LIMIT_CODES.find((known) => known === claimedCode) ?? 'connector_failed';
    this.#reporter.print({ source: 'error', level: 'error', text, callId: this.#calls.get(id)?.call.callId });
    const fault = this.#reporter.explain(code, 'The connector failed', text);
    if (code === 'connector_failed') this.#failAndRetire(id, fault);
    else this.#calls.settle(id, fault);
  }

  /** A sound connector answers even its failures with JSON. This one may have poisoned its realm, so it gets a new one. */
  #failAndRetire(id: number, fault: Fault): void {
    if (this.#calls.get(id)) this.#isRetired = true;
    this.#calls.settle(id, fault);
  }

  /** Once the connector serves, an error outside any handler is no reason to fail the calls. */
  #onUncaught(description: string, callId: string | undefined): void {
    if (this.#state !== 'ready') this.#crash(description);
    else this.#reporter.print({ source: 'error', level: 'error', text: `Uncaught ${description}`, callId });
  }

  #onRequest(id: number, text: string, callId: string | undefined): void {
    this.#pace(() => void (this.isClosed || this.#outbound.start(id, text, callId)));
  }

  #onNotice(callId: number, json: string): void {
    const listener = this.#calls.get(callId)?.listener;
    if (listener?.onNotice && json.length <= MAX_TEXT_CHARS && this.#spendNotice() >= 0) listener.onNotice(json);
  }

  #onAsk(id: number, head: string, json: string): void {
    const [callId, service = ''] = head.split(' ', 2);
    void this.#services.start(id, { call: this.#calls.get(Number(callId))?.call, service, json });
  }
}
