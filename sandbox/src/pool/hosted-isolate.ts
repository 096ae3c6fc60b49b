// The host's view of one isolate. Whatever arrives under its id is a claim by the tenant's code: it can settle this
// isolate's calls and use this isolate's network and log, and nothing else. A call is sent once, and never again.
import { createMasker, type Log } from '@fusegate/platform';
import { Fault, type Call } from '@fusegate/sdk/contracts';
import type { Limits } from '../limits.ts';
import { withoutStack } from '../protocol/describe-error.ts';
import { FRAME, type Frame } from '../protocol/frames.ts';
import type { GuestConfig } from '../protocol/guest.ts';
import { createLogBudget } from '../protocol/log-budget.ts';
import {
  formatRecord,
  FROM_GUEST,
  LOG_LEVELS,
  MAX_TEXT_CHARS,
  readRecords,
  splitHead,
  TO_GUEST,
} from '../protocol/records.ts';
import { faultOfStop, faultOfWorkerEnd, notStarted } from './faults.ts';
import { Outbound, type Network } from './outbound.ts';
import { PendingCalls, type CallOrder } from './pending-calls.ts';
import { ServiceRequests } from './service-requests.ts';
import type { Target } from './target.ts';
import type { Occupant, WorkerEnd, WorkerProcess } from './worker-process.ts';

interface IsolateOptions {
  config: GuestConfig;
  network: Network | undefined;
  target: Target | undefined;
  log: Log;
  /** Takes lines that are already masked, cut to length and limited in rate. */
  print(level: (typeof LOG_LEVELS)[number], line: string): void;
  onRegistered?(manifestJson: string): void;
  /** `details` is for the author, and may hold stack frames. */
  onClosed(fault: Fault, details: string | undefined): void;
}

const MAX_LINE_CHARS = 8192;
const MAX_REASON_CHARS = 500;

export class HostedIsolate implements Occupant {
  readonly #options: IsolateOptions;
  readonly #limits: Limits;
  readonly #mask: (text: string) => string;
  readonly #spendLogLine: () => number;
  readonly #calls = new PendingCalls((id, call, abandonedWith) => this.#onCallEnd(id, call, abandonedWith));
  readonly #spendNotice: () => number;
  readonly #services: ServiceRequests;
  readonly #outbound: Outbound;
  #state: 'waking' | 'ready' | 'closed' = 'waking';
  #place: { worker: WorkerProcess; id: number } | undefined;
  /** Calls stay here until the connector has registered, so it is certain that they did not start. */
  readonly #held = new Map<number, string>();
  #batch = '';
  #lastCallId = 0;
  #bootTimer: NodeJS.Timeout | undefined;
  #isRetired = false;

  constructor(options: IsolateOptions) {
    const { secrets, limits } = options.config;
    this.#options = options;
    this.#limits = limits;
    this.#mask = createMasker(Object.values(secrets));
    // The guest keeps to the limit itself. Its seconds do not line up with ours, hence the slack.
    this.#spendLogLine = createLogBudget(2 * (limits.maxLogLinesPerSecond + 1));
    this.#spendNotice = createLogBudget(2 * limits.maxNoticesPerSecond);
    this.#services = new ServiceRequests({
      target: options.target,
      limits,
      inFlight: options.network?.inFlight ?? { bytes: 0 },
      log: options.log,
      reply: (kind, id, text) => this.#send(formatRecord(kind, id, text)),
    });
    this.#outbound = new Outbound({
      network: options.network,
      limits,
      reply: (kind, id, text) => this.#send(formatRecord(kind, id, text)),
      longestWaitMs: () => this.#calls.longestWaitMs(),
    });
  }

  get isBusy(): boolean {
    return this.#calls.size > 0;
  }

  get isClosed(): boolean {
    return this.#state === 'closed';
  }

  boot(worker: WorkerProcess, script: string): void {
    const { bootMs } = this.#limits;
    this.#place = { worker, id: worker.admit(this) };
    worker.send(FRAME.boot, this.#place.id, `${JSON.stringify(this.#options.config)}\n${script}`);
    this.#bootTimer = setTimeout(() => {
      this.close(new Fault('connector_failed', `The connector did not start its server within ${bootMs} ms.`));
    }, bootMs);
  }

  run(order: CallOrder): Promise<string> {
    const { call, timeoutMs } = order;
    const { maxConcurrentCalls } = this.#limits;
    if (this.#calls.size >= maxConcurrentCalls) throw notStarted(`This server is running ${maxConcurrentCalls} calls.`);
    const id = ++this.#lastCallId;
    const record = formatRecord(TO_GUEST.call, id, `[${Date.now() + timeoutMs},${JSON.stringify(call)}]`);
    const answer = this.#calls.add(id, order);
    this.#outbound.allowForCall(this.#calls.size);
    if (this.#state === 'ready') this.#send(record);
    else this.#held.set(id, record);
    return answer;
  }

  /** Lets running calls finish, then closes. */
  retire(): void {
    this.#isRetired = true;
    this.#closeIfRetired();
  }

  /** Discards the isolate. The calls that it has not answered fail with `fault`. */
  close(fault: Fault, details?: string): void {
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    clearTimeout(this.#bootTimer);
    this.#place?.worker.evict(this.#place.id);
    this.#outbound.close();
    this.#calls.close(fault);
    this.#options.onClosed(fault, details);
  }

  onWorkerEnd(end: WorkerEnd): void {
    this.close(faultOfWorkerEnd(end, this.#state === 'ready', this.#limits));
  }

  receive({ kind, text }: Frame): void {
    if (kind === FRAME.records) this.#receiveRecords(text);
    else if (kind === FRAME.unhandled) this.#onUncaught(text);
    else if (kind === FRAME.stopped) {
      const [reason, details] = splitHead(text);
      if (reason === 'cpu' || reason === 'memory')
        this.close(faultOfStop(reason, this.#state === 'ready', this.#limits));
      else this.#crash(details);
    }
  }

  #closeIfRetired(): void {
    // While it wakes there may be no timer to end it, but nobody is waiting for it any more either.
    const isUnwanted = this.#isRetired || this.#place === undefined;
    if (isUnwanted && !this.isBusy) this.close(notStarted('The connector was put to sleep.'));
  }

  #onCallEnd(id: number, call: Call, abandonedWith: Fault | undefined): void {
    this.#services.end(call);
    if (abandonedWith && !this.#held.delete(id)) {
      const { code, message } = abandonedWith;
      this.#send(formatRecord(TO_GUEST.cancel, id, JSON.stringify({ code, message })));
    }
    if (this.#state !== 'closed') this.#closeIfRetired();
  }

  /** All that is sent in one turn of the event loop travels in one frame. */
  #send(record: string): void {
    if (this.#batch === '') setImmediate(() => this.#flush());
    this.#batch += record;
  }

  #flush(): void {
    if (this.#state !== 'closed') this.#place?.worker.send(FRAME.records, this.#place.id, this.#batch);
    this.#batch = '';
  }

  #receiveRecords(batch: string): void {
    try {
      readRecords(batch, (kind, id, text) => this.#receiveRecord(kind, id, text));
    } catch {
      this.#crash('It sent a malformed message.');
    }
  }

  #receiveRecord(kind: string, id: number, text: string): void {
    if (this.#state === 'closed') return;
    switch (kind) {
      case FROM_GUEST.result:
        return this.#calls.settle(id, this.#fits(text) ? text : this.#tooLarge());
      case FROM_GUEST.resultTooLarge:
        return this.#calls.settle(id, this.#tooLarge());
      case FROM_GUEST.resultInvalid:
        return this.#calls.settle(id, this.#explain('result_invalid', "The tool's result is not JSON", text));
      case FROM_GUEST.threw:
        this.#print('error', text);
        return this.#calls.settle(id, this.#explain('connector_failed', 'The connector failed', text));
      case FROM_GUEST.registered:
        return this.#onRegistered(text);
      case FROM_GUEST.uncaught:
        return this.#onUncaught(text);
      case FROM_GUEST.log:
        return this.#print(LOG_LEVELS[id] ?? 'info', text);
      case FROM_GUEST.request:
        return void this.#outbound.start(id, text);
      case FROM_GUEST.abortRequest:
        return this.#outbound.abort(id);
      case FROM_GUEST.notice:
        return this.#onNotice(id, text);
      case FROM_GUEST.ask:
        return this.#onAsk(id, text);
      default:
        throw new Error('A record is of no known kind.');
    }
  }

  #onNotice(callId: number, json: string): void {
    const listener = this.#calls.get(callId)?.listener;
    if (listener?.onNotice && json.length <= MAX_TEXT_CHARS && this.#spendNotice() >= 0) listener.onNotice(json);
  }

  #onAsk(id: number, text: string): void {
    const [head, json] = splitHead(text);
    const [callId, service = ''] = head.split(' ', 2);
    void this.#services.start(id, { call: this.#calls.get(Number(callId))?.call, service, json });
  }

  #fits(json: string): boolean {
    const { maxResultBytes } = this.#limits;
    return json.length * 3 <= maxResultBytes || Buffer.byteLength(json) <= maxResultBytes;
  }

  #tooLarge(): Fault {
    const { maxResultBytes } = this.#limits;
    return new Fault('result_too_large', `The tool ran, but its result is over ${maxResultBytes} bytes. Ask for less.`);
  }

  #onRegistered(manifestJson: string): void {
    if (this.#state !== 'waking') return;
    this.#state = 'ready';
    clearTimeout(this.#bootTimer);
    for (const record of this.#held.values()) this.#send(record);
    this.#held.clear();
    this.#options.onRegistered?.(manifestJson);
  }

  /** Once the connector serves, an error outside any call is no reason to fail the calls. */
  #onUncaught(description: string): void {
    if (this.#state === 'waking') this.#crash(description);
    else this.#print('error', `Uncaught ${description}`);
  }

  #crash(description: string): void {
    const summary = this.#state === 'waking' ? 'The connector failed to start' : 'The connector broke down';
    this.close(this.#explain('connector_failed', summary, description), this.#clean(description));
  }

  #explain(code: Fault['code'], summary: string, description: string): Fault {
    return new Fault(code, `${summary}: ${withoutStack(this.#clean(description)).slice(0, MAX_REASON_CHARS)}`);
  }

  #print(level: (typeof LOG_LEVELS)[number], line: string): void {
    if (this.#spendLogLine() >= 0) this.#options.print(level, this.#clean(line));
  }

  /** The last cut comes after masking, so that it cannot leave half of a secret showing. */
  #clean(text: string): string {
    return this.#mask(text.slice(0, MAX_TEXT_CHARS)).slice(0, MAX_LINE_CHARS);
  }
}
