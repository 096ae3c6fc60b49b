import type { IncomingMessage } from 'node:http';
import { Fault } from '@fusegate/sdk/contracts';

export const MAX_BODY_BYTES = 4 * 1024 * 1024;
const NOTHING: Buffer = Buffer.alloc(0);
const JSON_TYPE = /^application\/json\s*(;|$)/i;

function tooLarge(): Fault {
  return new Fault('too_large', 'The request body is over the size limit.');
}

/** Calls back at most once, and never if the client goes away first. The rest of a refused body is dropped. */
export function readBody(request: IncomingMessage, onEnd: (body: string | Fault) => void): void {
  const { 'content-type': type = '', 'content-length': length } = request.headers;
  // A client may send nothing, only to learn how to sign in.
  if (length === '0') return onEnd('');
  if (!JSON_TYPE.test(type))
    return onEnd(new Fault('unsupported_media_type', 'Send "Content-Type: application/json".'));
  if (Number(length) > MAX_BODY_BYTES) return onEnd(tooLarge());

  // One buffer, since a client chooses the size of the pieces, and each that is kept costs 200 bytes more than it holds.
  let buffer = NOTHING;
  let bytes = 0;
  function finish(): void {
    const text = buffer.toString('utf8', 0, bytes);
    buffer = NOTHING;
    onEnd(text.startsWith('\uFEFF') ? text.slice(1) : text);
  }
  function keep(chunk: Buffer): void {
    const start = bytes;
    bytes += chunk.length;
    if (bytes > MAX_BODY_BYTES) {
      buffer = NOTHING;
      request.off('data', keep).off('end', finish);
      onEnd(tooLarge());
    } else if (start === 0) buffer = chunk;
    else {
      if (bytes > buffer.length) buffer = Buffer.concat([buffer], Math.min(2 * bytes, MAX_BODY_BYTES));
      chunk.copy(buffer, start);
    }
  }
  request.on('data', keep).on('end', finish);
}
