// What the host and a worker say to each other on their pipe: a length, a kind, an isolate's id, then a payload, which
// is UTF-8 text unless said otherwise.

export const FRAME = {
  /** Either way: a batch of records. */
  records: 1,
  /** To the worker: a GuestConfig's JSON, a line break, the script. After a snapshot there is no script. */
  boot: 2,
  /** To the worker. */
  dispose: 3,
  /** To the host: the isolate is gone. A {@link StopReason}, a line break, details. */
  stopped: 4,
  /** To the host: a rejection that nothing handled. */
  unhandled: 5,
  /** To the host: the watchdog is running. The bytes by which the worker's RSS has grown since it started. */
  alive: 6,
  /** To the host: the worker is about to die, at its RSS limit (`rss`) or because V8 ran out of heap (`heap`). */
  outOfMemory: 7,
  /** Bytes. To the worker, just before the `boot` that uses them; to the host, in answer to `prepare`. */
  snapshot: 8,
  /** As `snapshot`. */
  codeCache: 9,
  /** To a throwaway worker: an {@link ImageKind}, a line break, the script. */
  prepare: 10,
  /** To the host: why there will be no snapshot. */
  noSnapshot: 11,
  /** To the host: the worker has begun (`1`) or ceased (`0`) to take more than its share of the CPU. */
  greedy: 12,
  /** To the host: the records of a start-up that threw. Only its log lines count. */
  lastWords: 13,
} as const;

export type StopReason = 'cpu' | 'memory' | 'threw';

/** What a bundle can be prepared into, so that it wakes faster than from its source. */
export type ImageKind = 'snapshot' | 'codeCache';

export const MAX_IMAGE_BYTES = 24 * 1024 * 1024;

export interface Frame {
  kind: number;
  isolateId: number;
  /** A view of the chunk that it came in, unless it spanned several: then it has its whole ArrayBuffer to itself. */
  payload: Buffer;
}

const HEADER_BYTES = 9;

function writeHeader(frame: Buffer, kind: number, isolateId: number, length: number): void {
  frame.writeUInt32LE(length, 0);
  frame.writeUInt8(kind, 4);
  frame.writeUInt32LE(isolateId, 5);
}

/** Gives the chunks to write, in order. Bytes are not copied. */
export function encodeFrame(kind: number, isolateId: number, payload: string | Uint8Array): Uint8Array[] {
  const isText = typeof payload === 'string';
  const length = Buffer.byteLength(payload);
  const frame = Buffer.allocUnsafe(HEADER_BYTES + (isText ? length : 0));
  writeHeader(frame, kind, isolateId, length);
  if (!isText) return [frame, payload];
  frame.write(payload, HEADER_BYTES);
  return [frame];
}

/** Gives a function to feed with chunks, of which it keeps none. It throws at a header that announces over `maxBytes`. */
export function createFrameReader(maxBytes: number, onFrame: (frame: Frame) => void): (chunk: Buffer) => void {
  const header = Buffer.alloc(HEADER_BYTES);
  /** The header, or a payload that spans chunks. */
  let filling: Buffer = header;
  let filled = 0;

  function finish(payload: Buffer): void {
    filling = header;
    onFrame({ kind: header.readUInt8(4), isolateId: header.readUInt32LE(5), payload });
  }

  return (chunk) => {
    for (let at = 0; at < chunk.length;) {
      const copied = chunk.copy(filling, filled, at);
      at += copied;
      filled += copied;
      if (filled < filling.length) return;
      filled = 0;
      if (filling !== header) {
        finish(filling);
        continue;
      }
      const length = header.readUInt32LE(0);
      if (length > maxBytes) throw new Error(`A frame of ${length} bytes is too large.`);
      if (at + length > chunk.length) filling = Buffer.allocUnsafeSlow(length);
      else finish(chunk.subarray(at, (at += length)));
    }
  };
}
