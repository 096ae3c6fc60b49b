// Makes one isolate's requests. The policy is the one that the host gave this isolate: nothing in a request can name
// another. It bounds how many there are, how long they last and how many bytes they hold; the guard judges where they go.
import { isUtf8 } from 'node:buffer';
import type { Egress } from '@fusegate/platform/egress';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import type { Limits } from '../limits.ts';
import { MAX_TEXT_CHARS, splitHead, TO_GUEST, type RequestHead, type ResponseHead } from '../protocol/records.ts';
import { MAX_TIMER_MS } from './pending-calls.ts';

export interface Network {
  egress: Egress;
  allowHosts: string[] | null;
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

function parseRequest(text: string, maxRequestBytes: number): RequestHead & { body: Buffer | undefined } {
  const [headJson, bodyText] = splitHead(text);
  if (headJson.length > MAX_TEXT_CHARS) throw new Fault('egress_denied', "The request's URL and headers are too long.");
  const head = requestHeadSchema.parse(JSON.parse(headJson));
  const body = head.encoding && Buffer.from(bodyText, head.encoding);
  if (body && body.length > maxRequestBytes) {
    throw new Fault('egress_denied', `The request's body is larger than ${maxRequestBytes} bytes.`);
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

  async start(id: number, text: string): Promise<void> {
    if (this.#open.has(id)) return;
    const controller = new AbortController();
    let answer: [kind: string, text: string];
    try {
      const network = this.#admit();
      this.#open.set(id, controller);
      answer = [TO_GUEST.response, await this.#request(network, text, controller)];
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
    const refuse = (reason: string): Fault => new Fault('egress_denied', `The request was refused: ${reason}`);
    if (!network) throw refuse('a bundle has no network while it is being deployed. Fetch inside a tool.');
    if (this.#open.size >= limits.maxOpenRequests) throw refuse(`${limits.maxOpenRequests} requests are already open.`);
    if (this.#requestsLeft <= 0) throw refuse(`a call can make at most ${limits.maxRequestsPerCall} requests.`);
    this.#requestsLeft--;
    return network;
  }

  async #request(
    { egress, allowHosts, inFlight }: Network,
    text: string,
    controller: AbortController,
  ): Promise<string> {
    const { maxRequestBytes, maxResponseBytes, maxBytesInFlight } = this.#options.limits;
    let heldBytes = 0;
    const hold = (bytes: number): void => {
      if (inFlight.bytes + bytes > maxBytesInFlight) {
        throw new Fault('egress_failed', `Open requests hold more than ${maxBytesInFlight} bytes. Make fewer at once.`);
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
      const { body, ...received } = await egress.request({ ...request, allowHosts, maxResponseBytes, signal });
      const chunks: Buffer[] = [];
      for await (const chunk of body) {
        hold(chunk.length);
        chunks.push(chunk);
      }
      const bytes = Buffer.concat(chunks);
      const head: ResponseHead = { ...received, encoding: isUtf8(bytes) ? 'utf8' : 'latin1' };
      return `${JSON.stringify(head)}\n${bytes.toString(head.encoding)}`;
    } finally {
      clearTimeout(timer);
      inFlight.bytes -= heldBytes;
    }
  }
}
