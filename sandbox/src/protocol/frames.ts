// What the host and a worker say to each other on their pipe: a length, a kind, an isolate's id, then UTF-8 text.

export const FRAME = {
  /** Either way: a batch of records. */
  records: 1,
  /** To the worker: a GuestConfig's JSON, a line break, the script. */
  boot: 2,
  /** To the worker. */
  dispose: 3,
  /** To the host: the isolate is gone. A {@link StopReason}, a line break, details. */
  stopped: 4,
  /** To the host: a rejection that nothing handled. */
  unhandled: 5,
  /** To the host: the watchdog is running. */
  alive: 6,
  /** To the host: the worker is out of memory and is about to die. */
  outOfMemory: 7,
} as const;

export type StopReason = 'cpu' | 'memory' | 'threw';

export interface Frame {
  kind: number;
  isolateId: number;
  text: string;
}

const HEADER_BYTES = 9;

export function encodeFrame(kind: number, isolateId: number, text: string): Buffer {
  const length = Buffer.byteLength(text);
  const frame = Buffer.allocUnsafe(HEADER_BYTES + length);
  frame.writeUInt32LE(length, 0);
  frame.writeUInt8(kind, 4);
  frame.writeUInt32LE(isolateId, 5);
  frame.write(text, HEADER_BYTES);
  return frame;
}

/** Gives a function to feed with chunks. It throws as soon as a header announces more than `maxBytes`. */
export function createFrameReader(maxBytes: number, onFrame: (frame: Frame) => void): (chunk: Buffer) => void {
  let held: Buffer[] = [];
  let heldBytes = 0;
  let neededBytes = HEADER_BYTES;
  return (chunk) => {
    held.push(chunk);
    heldBytes += chunk.length;
    if (heldBytes < neededBytes) return;
    let rest = held.length === 1 ? chunk : Buffer.concat(held);
    neededBytes = HEADER_BYTES;
    while (rest.length >= HEADER_BYTES) {
      const length = rest.readUInt32LE(0);
      if (length > maxBytes) throw new Error(`A frame of ${length} bytes is too large.`);
      const end = HEADER_BYTES + length;
      if (rest.length < end) {
        neededBytes = end;
        break;
      }
      const text = rest.toString('utf8', HEADER_BYTES, end);
      onFrame({ kind: rest.readUInt8(4), isolateId: rest.readUInt32LE(5), text });
      rest = rest.subarray(end);
    }
    held = rest.length > 0 ? [rest] : [];
    heldBytes = rest.length;
  };
}
