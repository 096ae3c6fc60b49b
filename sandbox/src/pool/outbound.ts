// Makes one isolate's requests. The policy is the one that the host gave this isolate: nothing in a request can name
// another. It bounds how many there are, how long they last and how many bytes they hold; the guard judges where they go.
import { isUtf8 } from 'node:buffer';
import type { Egress, EgressPolicy } from '@fusegate/platform/egress';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import type { Limits } from '../limits.ts';
import { MAX_TEXT_CHARS, splitHead, TO_GUEST, type RequestHead, type ResponseHead } from '../protocol/records.ts';
import { MAX_TIMER_MS } from './pending-calls.ts';

export interface Network extends EgressPolicy {
  egress: Egress;
  /** The bodies that the host is holding, shared by all of a tenant's isolates. */
  inFlight: { bytes: number };
}

interface OutboundOptions {
  /** Absent during an inspection. */
  network: Network | undefined;
  limits: Limits;
  reply(kind: string, id: number, text: string): void;
  longestWaitMs(): number;
}

const requestHeadSchema: z.ZodType<RequestHead> = z.object({
  url: z.string(),
  method: z.string(),
  headers: z.array(z.tuple([z.string(), z.string()])),
  redirect: z.enum(['follow', 'manual', 'error']),
  encoding: z.enum(['utf8', 'latin1']).optional(),
});

/** A request outlives the calls that were running when it began by this much, since a later call may share it. */
const GRACE_MS = 10_000;

function overLimit(reason: string): Fault {
  return new Fault('request_limit_exceeded', `The request was refused: ${reason}`);
}

function parseRequest(text: string, maxRequestBytes: number): RequestHead & { body: Buffer | undefined } {
  const [headJson, bodyText] = splitHead(text);
  if (headJson.length > MAX_TEXT_CHARS) throw overLimit('its URL and headers are too long.');
  const head = requestHeadSchema.parse(JSON.parse(headJson));
  const body = head.encoding && Buffer.from(bodyText, head.encoding);
  if (body && body.length > maxRequestBytes) {
    throw overLimit(`its body is larger than ${maxRequestBytes} bytes.`);
  }
  return { ...head, body };
}

export class Outbound {
  readonly #options: OutboundOptions;
  readonly #open = new Map<number, AbortController>();
  #requestsLeft: number;

  constructor(options: OutboundOptions) {
    this.#options = options;
    this.#requestsLeft = options.limits.maxRequestsPerCall;
  }

  /** A request cannot be tied to its call, so running calls pool their allowances, and none is saved up. */
  allowForCall(runningCalls: number): void {
    const { maxRequestsPerCall } = this.#options.limits;
    this.#requestsLeft = Math.min(this.#requestsLeft + maxRequestsPerCall, runningCalls * maxRequestsPerCall);
  }

  /** `callId` is the guest's claim, and serves only to label the request. */
  async start(id: number, text: string, callId?: string): Promise<void> {
    if (this.#open.has(id)) return;
    const controller = new AbortController();
    let answer: [kind: string, text: string];
    try {
      const network = this.#admit();
      this.#open.set(id, controller);
      answer = [TO_GUEST.response, await this.#request(network, text, { controller, callId })];
    } catch (error) {
      const { code, message } =
        error instanceof Fault ? error : new Fault('egress_failed', 'The request is not valid.');
      answer = [TO_GUEST.requestFailed, JSON.stringify({ code, message })];
    }
    if (this.#open.get(id) === controller) this.#open.delete(id);
    this.#options.reply(answer[0], id, answer[1]);
  }

  abort(id: number): void {
    this.#open.get(id)?.abort();
    this.#open.delete(id);
  }

  close(): void {
    for (const id of this.#open.keys()) this.abort(id);
  }

  #admit(): Network {
    const { network, limits } = this.#options;
    if (!network) {
      throw new Fault('egress_denied', 'A bundle has no network while it is being deployed. Fetch inside a tool.');
    }
    if (this.#open.size >= limits.maxOpenRequests) throw overLimit(`${limits.maxOpenRequests} are already open.`);
    if (this.#requestsLeft <= 0) throw overLimit(`a call can make at most ${limits.maxRequestsPerCall} requests.`);
    this.#requestsLeft--;
    return network;
  }

  async #request(
    network: Network,
    text: string,
    { controller, callId }: { controller: AbortController; callId: string | undefined },
  ): Promise<string> {
    const { egress, inFlight } = network;
    const { maxRequestBytes, maxResponseBytes, maxBytesInFlight } = this.#options.limits;
    let heldBytes = 0;
    const hold = (bytes: number): void => {
      if (inFlight.bytes + bytes > maxBytesInFlight) {
        throw overLimit(`open requests hold more than ${maxBytesInFlight} bytes. Make fewer at once.`);
      }
      heldBytes += bytes;
      inFlight.bytes += bytes;
    };
    const timeoutMs = Math.min(this.#options.longestWaitMs() + GRACE_MS, MAX_TIMER_MS);
    const timer = setTimeout(() => controller.abort(new Fault('egress_failed', 'The request timed out.')), timeoutMs);
    try {
      const request = parseRequest(text, maxRequestBytes);
      hold(request.body?.length ?? 0);
      const { signal } = controller;
      const sending = { ...request, maxResponseBytes, onBytes: hold, signal, callId };
      const { body, ...received } = await egress.request(network, sending);
      const bytes = Buffer.concat(await Array.fromAsync(body));
      const head: ResponseHead = { ...received, encoding: isUtf8(bytes) ? 'utf8' : 'latin1' };
      return `${JSON.stringify(head)}\n${bytes.toString(head.encoding)}`;
    } finally {
      clearTimeout(timer);
      inFlight.bytes -= heldBytes;
    }
  }
}
