// Reads a worker's frames without letting it have the gateway's thread to itself. A few bytes of a pipe can ask for much
// work, and Node would read on for as long as there are more. So after a slice of work the worker waits on its pipe.
import type { Readable } from 'node:stream';
import { createFrameReader, type Frame } from '../protocol/frames.ts';

const SLICE_MS = 1;
const REST_MS = 1;

interface ReaderOptions {
  maxFrameBytes: number;
  onFrame(this: void, frame: Frame): void;
  /** The stream broke the protocol, or `onFrame` threw. Nothing more is read. */
  onError(this: void, error: unknown): void;
}

/** Gives the function that handles the frames which still wait, once the stream has ended. */
export function readFairly(stream: Readable, { maxFrameBytes, onFrame, onError }: ReaderOptions): () => void {
  const waiting: Frame[] = [];
  const read = createFrameReader(maxFrameBytes, (frame) => waiting.push(frame));
  let spentMs = 0;
  let lastEndedAt = 0;
  let rest: NodeJS.Timeout | undefined;
  let hasFailed = false;

  function fail(error: unknown): void {
    hasFailed = true;
    waiting.length = 0;
    stream.resume();
    onError(error);
  }

  function handle(sliceMs: number): void {
    const startedAt = performance.now();
    // Time in which others had the thread pays for as much work.
    const owedMs = Math.max(spentMs - (startedAt - lastEndedAt), 0);
    try {
      for (let frame = waiting.shift(); frame; frame = spentMs < sliceMs ? waiting.shift() : undefined) {
        onFrame(frame);
        lastEndedAt = performance.now();
        spentMs = Math.min(owedMs + lastEndedAt - startedAt, SLICE_MS);
      }
    } catch (error) {
      return fail(error);
    }
    if (spentMs < sliceMs) return void stream.resume();
    stream.pause();
    rest = setTimeout(() => {
      rest = undefined;
      spentMs = 0;
      handle(SLICE_MS);
    }, REST_MS);
  }

  stream.on('data', (chunk: Buffer) => {
    if (hasFailed) return;
    try {
      read(chunk);
    } catch (error) {
      handle(Infinity);
      return fail(error);
    }
    if (!rest && waiting.length > 0) handle(SLICE_MS);
  });

  return () => {
    clearTimeout(rest);
    handle(Infinity);
  };
}
