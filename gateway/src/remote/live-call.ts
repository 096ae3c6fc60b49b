// One request to an upstream, sent once. A 2025 upstream asks for input while that request stays open, whereas the call
// path returns and is called again. So a call has legs: each ends with the result, or with what the upstream has asked.
import { Errand, type Session } from '@fusegate/platform/remote';
import type { CallListener } from '@fusegate/sandbox';
import { Fault, isRecord, missingCapabilities, type Call, type InputRequired } from '@fusegate/sdk/contracts';
import { INVALID_REQUEST, ProtocolError, type Progress, type Result } from '@modelcontextprotocol/client';
import { context, propagation, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { inputRequestSchema, MAX_INPUT_REQUESTS } from '../policy/shapes.ts';
import { forward } from './forward.ts';
import type { RemoteTarget } from './release.ts';

const MAY_HAVE_RUN = 'It may have had its effect, so check before calling it again.';
const RETRY_AFTER_MS = 1000;

export interface Leg extends CallListener {
  timeoutMs: number;
  inputResponses?: Record<string, unknown>;
}

type Ending = { answer: Record<string, unknown> } | { fault: Fault };
export type LegEnd = Ending | Pick<InputRequired, 'inputRequests'>;

interface Start {
  target: RemoteTarget;
  call: Call;
  requestState: string | undefined;
  openSession: () => Session;
}

interface Question {
  request: InputRequired['inputRequests'][string];
  answer: (result: Result) => void;
}

/** Only the ids travel on: `tracestate` and baggage are a client's free text. Empty while tracing is off. */
function traceHeaders(): { traceparent?: string } {
  const span = trace.getSpanContext(context.active());
  const headers = {};
  if (span) propagation.inject(trace.setSpanContext(ROOT_CONTEXT, { ...span, traceState: undefined }), headers);
  return headers;
}

export class LiveCall {
  readonly #ended: Promise<unknown>;
  readonly #errand: Errand;
  readonly #call: Call;
  readonly #questions = new Map<string, Question>();
  #asked = 0;
  #ending: Ending | undefined;
  #leg: Leg | undefined;
  #wake: (() => void) | undefined;

  constructor(start: Start) {
    const { target, call } = start;
    const traced = traceHeaders();
    this.#call = call;
    this.#errand = new Errand({
      network: target.network,
      headers: { ...target.headers, ...traced },
      callId: call.callId,
      // A resource's update would be told to every subscriber, and this session is one principal's.
      onNotification: (notice) => notice.method === 'notifications/message' && this.#tell(notice),
      onRequest: (request, signal) => this.#ask(request, signal),
    });
    this.#ended = this.#send(start, traced.traceparent)
      .then(
        (answer): Ending => ({ answer: { ...answer, error: undefined } }),
        (error: unknown) => this.#explain(error),
      )
      .then((ending) => {
        this.#ending = ending;
        this.#wake?.();
      });
  }

  /** Tells the upstream to stop. */
  readonly cancel = (): void => this.#errand.fail(new Fault('cancelled', 'The call was cancelled.'));

  /** Called once, when nobody will ask for another leg. */
  finish(): void {
    this.#errand.finish();
  }

  /** One at a time. The time that a client takes to answer counts against no deadline. */
  async runLeg(leg: Leg): Promise<LegEnd> {
    const { signal, timeoutMs, inputResponses = {} } = leg;
    for (const [key, { answer }] of this.#questions) {
      const response = inputResponses[key];
      if (isRecord(response) && this.#questions.delete(key)) answer(response);
    }
    const overdue = (): void =>
      this.#errand.fail(new Fault('deadline_exceeded', `The remote server gave no result in ${timeoutMs} ms.`));
    const timer = setTimeout(overdue, timeoutMs);
    signal?.addEventListener('abort', this.cancel);
    if (signal?.aborted) this.cancel();
    this.#leg = leg;
    while (!this.#ending && this.#questions.size === 0) await new Promise<void>((wake) => (this.#wake = wake));
    this.#leg = undefined;
    clearTimeout(timer);
    signal?.removeEventListener('abort', this.cancel);
    const asked = [...this.#questions].map(([key, { request }]) => [key, request]);
    return this.#ending ?? { inputRequests: Object.fromEntries(asked) };
  }

  async #send({ target, call, requestState, openSession }: Start, traceparent: string | undefined): Promise<object> {
    const forwarding = { call, manifest: target.manifest, requestState, traceparent };
    const onprogress = call.wantsProgress
      ? (params: Progress): void => this.#tell({ method: 'notifications/progress', params })
      : undefined;
    for (let attempt = 1; ; attempt++) {
      try {
        return await openSession().run(this.#errand, (client, options) =>
          forward(client, forwarding, { ...options, onprogress }),
        );
      } catch (error) {
        // The one case in which a call is sent again: the upstream has said that it did not read it.
        if (this.#errand.delivery !== 'expired' || attempt > 1) throw error;
      }
    }
  }

  #explain(error: unknown): Ending {
    if (error instanceof ProtocolError)
      return { answer: { error: { code: error.code, message: error.message, data: error.data } } };
    const { code, message, cause } = error instanceof Fault ? error : new Fault('internal', 'The call failed.');
    if (this.#errand.delivery === 'sent') return { fault: new Fault(code, `${message} ${MAY_HAVE_RUN}`, { cause }) };
    // The wait is how the call path knows that nothing ran, and so that an approval is still good.
    const options = { cause, retryAfterMs: RETRY_AFTER_MS };
    return { fault: new Fault(code === 'cancelled' ? code : 'egress_failed', `${message} Nothing ran.`, options) };
  }

  #tell({ method, params }: { method: string; params?: object }): void {
    this.#leg?.onNotice?.(JSON.stringify({ method, params }));
  }

  async #ask(sent: unknown, signal: AbortSignal): Promise<Result> {
    const { data: request } = inputRequestSchema.safeParse(sent);
    if (
      !request ||
      this.#call.method === 'completion/complete' ||
      missingCapabilities([request], this.#call.capabilities)
    )
      throw new ProtocolError(INVALID_REQUEST, 'This client does not support that request.');
    if (this.#questions.size >= MAX_INPUT_REQUESTS)
      throw new ProtocolError(INVALID_REQUEST, 'Too many requests await an answer.');
    const key = String(++this.#asked);
    const { promise, resolve: answer, reject } = Promise.withResolvers<Result>();
    const drop = (): void => {
      this.#questions.delete(key);
      reject(new ProtocolError(INVALID_REQUEST, 'The call has ended.'));
    };
    signal.addEventListener('abort', drop);
    void this.#ended.then(drop);
    this.#questions.set(key, { request, answer });
    this.#wake?.();
    return await promise;
  }
}
