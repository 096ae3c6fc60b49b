import { pipeline, type Readable, type Transform } from 'node:stream';
import { constants, createBrotliDecompress, createUnzip, createZstdDecompress } from 'node:zlib';
import { Fault } from '@fusegate/sdk/contracts';
import { toEgressFault } from './failure.ts';

// These flush modes accept an empty body, as the answer to a HEAD request has.
const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
const DECODERS = new Map<string, () => Transform>([
  ['gzip', unzip],
  ['x-gzip', unzip],
  ['deflate', unzip],
  ['br', () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
  [
    'zstd',
    () =>
      createZstdDecompress({ finishFlush: constants.ZSTD_e_flush, params: { [constants.ZSTD_d_windowLogMax]: 23 } }),
  ],
]);

export interface Reading {
  host: string;
  /** The Content-Encoding, in lower case. */
  encoding: string;
  maxBytes: number;
  onBytes?: (bytes: number) => void;
}

export function canDecode(encoding: string): boolean {
  return encoding === '' || encoding === 'identity' || DECODERS.has(encoding);
}

/** Decompresses a response, and stops at the chunk that takes it past `maxBytes`. */
export async function* readBody(source: Readable, reading: Reading): AsyncGenerator<Buffer> {
  const { host, encoding, maxBytes } = reading;
  const decoder = DECODERS.get(encoding)?.();
  // A failure of either stream surfaces in the loop below.
  const decoded: AsyncIterable<Buffer> = decoder ? pipeline(source, decoder, () => {}) : source;
  let bytes = 0;
  try {
    for await (const chunk of decoded) {
      bytes += chunk.length;
      if (bytes > maxBytes) {
        throw new Fault('request_limit_exceeded', `The response is over ${maxBytes} bytes. Ask for less at a time.`);
      }
      reading.onBytes?.(chunk.length);
      yield chunk;
    }
  } catch (error) {
    throw toEgressFault(error, host);
  }
}

/** Drops a body unread, which is reported as an error on it. */
export function discard(body: Readable): void {
  body.on('error', () => {}).destroy();
}
