import type { BodyEncoding } from '../../protocol/records.ts';
import { fromLatin1, joinBytes, streamBytes, toLatin1, viewBytes } from '../bytes.ts';
import { loadLibrary } from '../globals.ts';
import { interfaceOf, toText } from '../interfaces.ts';
import type { Headers } from './headers.ts';

/** A whole body, in the form in which it crosses. */
export interface Whole {
  encoding: BodyEncoding;
  text: string;
}

type Stream = ReadableStream<Uint8Array>;

const SHORT_CHARS = 4096;

export const wholeOf = (bytes: Uint8Array): Whole => ({ encoding: 'latin1', text: toLatin1(bytes) });

export function bytesOf({ encoding, text }: Whole): Uint8Array<ArrayBuffer> {
  if (encoding === 'latin1') return fromLatin1(text);
  // The language's own UTF-8 needs nine characters for some letters, but spares loading the library of encodings.
  return text.length <= SHORT_CHARS
    ? fromLatin1(unescape(encodeURIComponent(text.toWellFormed())))
    : new TextEncoder().encode(text);
}

export function overLimit(message: string): TypeError {
  return Object.assign(new TypeError(message), { code: 'request_limit_exceeded' });
}

/** Reads a stream to its end. It is cancelled when it passes `maxBytes`, or when the signal aborts. */
export async function readStream(stream: Stream, maxBytes = Infinity, signal?: AbortSignal): Promise<Whole> {
  const chunks: Uint8Array[] = [];
  let sizeBytes = 0;
  const reader = stream.getReader();
  const cancel = (reason: unknown): void => void reader.cancel(reason).catch(() => {});
  const onAbort = (): void => cancel(signal?.reason);
  signal?.addEventListener('abort', onAbort);
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      const chunk: unknown = next.value;
      if (!(chunk instanceof Uint8Array)) throw new TypeError("A body's stream must give Uint8Arrays.");
      sizeBytes += chunk.length;
      if (sizeBytes > maxBytes) throw overLimit(`The request's body is larger than ${maxBytes} bytes.`);
      chunks.push(chunk);
    }
  } catch (error) {
    cancel(error);
    throw error;
  } finally {
    signal?.removeEventListener('abort', onAbort);
  }
  return wholeOf(joinBytes(chunks));
}

/** The streams library keeps the standard's [[disturbed]] slot under this name. */
const isDisturbed = (stream: Stream): boolean => Reflect.get(stream, '_disturbed') === true;

/** A body that can be read once. It stays a string unless someone asks for its stream, which few callers do. */
export class Payload {
  #source: Whole | Stream;
  #stream: Stream | undefined;
  #isTaken = false;

  constructor(source: Whole | Stream) {
    this.#source = source;
    if (!('text' in source)) this.#stream = source;
  }

  get isUsed(): boolean {
    return this.#isTaken || (this.#stream !== undefined && isDisturbed(this.#stream));
  }

  get stream(): Stream {
    const source = this.#source;
    if (!('text' in source)) return source;
    if (this.#stream) return this.#stream;
    this.#stream = streamBytes(() => bytesOf(source));
    this.#lockIfTaken();
    return this.#stream;
  }

  take(): Whole | Stream {
    this.#refuseIfUnusable();
    this.#isTaken = true;
    this.#lockIfTaken();
    return this.#source;
  }

  clone(): Payload {
    this.#refuseIfUnusable();
    if ('text' in this.#source) return new Payload(this.#source);
    const [kept, given] = this.#source.tee();
    this.#source = this.#stream = kept;
    return new Payload(given);
  }

  #lockIfTaken(): void {
    if (this.#isTaken && 'text' in this.#source) this.#stream?.getReader();
  }

  #refuseIfUnusable(): void {
    if (this.isUsed || this.#stream?.locked) throw new TypeError('The body has already been read.');
  }
}

async function* encodeStrings(chunks: AsyncIterable<Uint8Array | string>): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) yield typeof chunk === 'string' ? new TextEncoder().encode(chunk) : chunk;
}

function toSource(given: unknown): [source: Whole | Stream, type?: string] {
  const asText = (): Whole => ({ encoding: 'utf8', text: toText(given).toWellFormed() });
  const bytes = viewBytes(given);
  if (bytes) return [wholeOf(bytes)];
  // Each cast is to the interface that the object has just named.
  switch (interfaceOf(given)) {
    case 'URLSearchParams':
      return [asText(), 'application/x-www-form-urlencoded;charset=UTF-8'];
    case 'FormData': {
      const { blob, type } = loadLibrary('multipart').encodeMultipart(given as FormData);
      return [toSource(blob)[0], type];
    }
    case 'Blob':
    case 'File': {
      const blob = given as Blob;
      const held = loadLibrary('blob').peekBytes(blob);
      return [held ? wholeOf(held) : blob.stream(), blob.type];
    }
    case 'ReadableStream': {
      const stream = given as Stream;
      if (stream.locked || isDisturbed(stream)) throw new TypeError('The stream is already being read.');
      return [stream];
    }
    default:
      if (!(Symbol.asyncIterator in Object(given))) return [asText(), 'text/plain;charset=UTF-8'];
      return [ReadableStream.from(encodeStrings(given as AsyncIterable<Uint8Array | string>))];
  }
}

/** Converts what an author gave as a body, and sets the Content-Type that it implies unless one is set. */
export function toPayload(given: unknown, headers: Headers): Payload | null {
  if (given === undefined || given === null) return null;
  if (given instanceof Payload) return given;
  const [source, type] = toSource(given);
  if (type && !headers.has('content-type')) headers.set('content-type', type);
  return new Payload(source);
}
