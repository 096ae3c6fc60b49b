import type { ServerResponse } from 'node:http';
import type { Agent } from '../auth/agent.ts';
import type { Reply } from '../protocol/errors.ts';
import { unreadReplies, type LetGo } from './held.ts';

/** A client that reads slower than this backs up is cut off. */
const MAX_UNSENT_BYTES = 16 * 1024 * 1024;
const UNCOUNTED_BYTES = 64 * 1024;
const LARGE_BODY_CHARS = 64 * 1024;
const STREAM_HEADERS = { 'content-type': 'text/event-stream', 'cache-control': 'no-store', 'x-accel-buffering': 'no' };

/** One HTTP response. It is plain JSON unless something must be sent ahead of the answer, which makes it a stream. */
export class Exchange {
  /** Sent with the first byte. */
  readonly headers: Record<string, string | number> = {};
  /** Whom unread bytes are counted to. */
  reader: Agent | undefined;
  #letGo: LetGo | undefined;
  readonly #response: ServerResponse;
  readonly #accept: string | undefined;

  constructor(response: ServerResponse, accept: string | undefined) {
    this.#response = response;
    this.#accept = accept;
  }

  /** A client that does not name streams gets JSON, whatever else it accepts. */
  get canStream(): boolean {
    return this.#accept?.toLowerCase().includes('text/event-stream') ?? false;
  }

  get isStreaming(): boolean {
    return this.#response.headersSent;
  }

  get isFinished(): boolean {
    return this.#response.writableEnded;
  }

  get #isOver(): boolean {
    return this.isFinished || this.#response.destroyed;
  }

  /** Also called after `finish`. */
  onClose(listener: () => void): void {
    if (this.#response.destroyed) listener();
    else this.#response.on('close', listener);
  }

  push(message: object): void {
    this.#write(`event: message\ndata: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`);
  }

  keepAlive(): void {
    this.#write(':\n\n');
  }

  finish({ status, headers, body }: Reply): void {
    const response = this.#response;
    if (this.#isOver) return;
    if (this.isStreaming) {
      response.end(body && `event: message\ndata: ${body}\n\n`);
      return this.#countUnread();
    }
    const all = headers ? Object.assign(this.headers, headers) : this.headers;
    if (body) all['content-type'] = 'application/json; charset=utf-8';
    if (status !== 204) all['content-length'] = body ? Buffer.byteLength(body) : 0;
    response.writeHead(status, all);
    // Node would join the head to the body, and so copy it.
    if (body && body.length > LARGE_BODY_CHARS) response.flushHeaders();
    response.end(body);
    this.#countUnread();
  }

  #write(text: string): void {
    const response = this.#response;
    if (this.#isOver || !this.canStream) return;
    if (response.writableLength > MAX_UNSENT_BYTES) return void response.destroy();
    if (!this.isStreaming) response.writeHead(200, { ...this.headers, ...STREAM_HEADERS });
    response.write(text);
    this.#countUnread();
  }

  #countUnread(): void {
    const response = this.#response;
    const bytes = response.writableLength;
    if (bytes <= UNCOUNTED_BYTES || !this.reader) return;
    const letGo = (): void => this.#letGo?.();
    if (!this.#letGo) response.on('drain', letGo).on('close', letGo);
    letGo();
    this.#letGo = unreadReplies.displace(this.reader, { bytes, drop: () => (letGo(), response.destroy()) });
  }
}
