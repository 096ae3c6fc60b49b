// Carries one isolate's requests to the host's services. A request counts only for a call that is pending in this very
// isolate, and whatever it opened is closed when that call ends. What a request means is the service's to check.
import { toFault, type Log } from '@fusegate/platform';
import { Fault, type Call } from '@fusegate/sdk/contracts';
import type { Limits } from '../limits.ts';
import { TO_GUEST } from '../protocol/records.ts';
import type { CallServices, Target } from './target.ts';

interface ServiceRequestsOptions {
  target: Pick<Target, 'openServices'> | undefined;
  limits: Limits;
  /** The bytes that the host is holding, shared by all of a tenant's isolates. */
  inFlight: { bytes: number };
  log: Log;
  reply(this: void, kind: string, id: number, text: string): void;
}

interface Line {
  services: CallServices;
  ending: AbortController;
  requestsLeft: number;
}

export interface ServiceRequest {
  /** `undefined` when the call that the guest named is not pending. */
  call: Call | undefined;
  service: string;
  json: string;
}

const MAX_SERVICE_NAME_CHARS = 64;
/** No longer than a refusal would be. So the news that a save or a commit succeeded is never dropped. */
const SMALL_ANSWER_CHARS = 128;

const callEnded = (): Fault => new Fault('cancelled', 'The call that made this request has ended.');

export class ServiceRequests {
  readonly #options: ServiceRequestsOptions;
  readonly #lines = new Map<Call, Line>();
  #openCount = 0;

  constructor(options: ServiceRequestsOptions) {
    this.#options = options;
  }

  async start(id: number, request: ServiceRequest): Promise<void> {
    const { log, reply, limits, inFlight } = this.#options;
    try {
      const answer = await this.#ask(request);
      // Whatever makes the host hold bytes is bounded, and a short request can have a long answer.
      if (answer.length > SMALL_ANSWER_CHARS && inFlight.bytes + answer.length > limits.maxBytesInFlight) {
        throw new Fault('request_limit_exceeded', 'The request was made, but too many answers are waiting to be read.');
      }
      reply(TO_GUEST.answer, id, answer);
    } catch (error) {
      const { code, message } = toFault(error, log, request.call?.callId);
      reply(TO_GUEST.askFailed, id, JSON.stringify({ code, message }));
    }
  }

  end(call: Call): void {
    const line = this.#lines.size > 0 && this.#lines.get(call);
    if (!line) return;
    this.#lines.delete(call);
    line.ending.abort(callEnded());
    try {
      line.services.close();
    } catch (error) {
      this.#options.log.error({ err: error, callId: call.callId }, "A call's services could not be closed");
    }
  }

  async #ask({ call, service, json }: ServiceRequest): Promise<string> {
    const { limits, inFlight } = this.#options;
    const refuse = (reason: string): Fault => new Fault('request_limit_exceeded', `The request was refused: ${reason}`);
    if (!call) throw callEnded();
    const bytes = Buffer.byteLength(json);
    if (bytes > limits.maxRequestBytes) throw refuse(`it is larger than ${limits.maxRequestBytes} bytes.`);
    if (inFlight.bytes + bytes > limits.maxBytesInFlight) throw refuse('open requests hold too many bytes.');
    if (this.#openCount >= limits.maxOpenAsks) throw refuse(`${limits.maxOpenAsks} requests are already open.`);
    const line = this.#lines.get(call) ?? this.#open(call);
    if (--line.requestsLeft < 0) throw refuse(`a call can make at most ${limits.maxAsksPerCall} requests of its host.`);
    this.#openCount++;
    inFlight.bytes += bytes;
    try {
      return await line.services.ask(service.slice(0, MAX_SERVICE_NAME_CHARS), json);
    } catch (error) {
      throw line.ending.signal.aborted ? callEnded() : error;
    } finally {
      this.#openCount--;
      inFlight.bytes -= bytes;
    }
  }

  #open(call: Call): Line {
    const ending = new AbortController();
    const services = this.#options.target?.openServices?.(call, ending.signal);
    if (!services) throw new Fault('not_found', 'This host offers no services.');
    const line = { services, ending, requestsLeft: this.#options.limits.maxAsksPerCall };
    this.#lines.set(call, line);
    return line;
  }
}
