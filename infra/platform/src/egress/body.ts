import { pipeline, type Readable, type Transform } from 'node:stream';
import { constants, createBrotliDecompress, createUnzip, createZstdDecompress } from 'node:zlib';
import { Fault } from '@fusegate/sdk/contracts';

// These flush modes accept an empty body, as the answer to a HEAD request has.
const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
const DECODERS = new Map<string, () => Transform>([
  ['gzip', unzip],
  ['x-gzip', unzip],
  ['deflate', unzip],
  ['br', () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
  ['zstd', () => createZstdDecompress({ params: { [constants.ZSTD_d_windowLogMax]: 23 } })],
]);

/** Decompresses a response, and stops at the chunk that takes it past `maxBytes`. */
export async function* readBody(source: Readable, encoding: string, maxBytes: number): AsyncGenerator<Buffer> {
  const decoder = DECODERS.get(encoding.trim().toLowerCase())?.();
  // A failure of either stream surfaces in the loop below.
  const decoded: AsyncIterable<Buffer> = decoder ? pipeline(source, decoder, () => {}) : source;
  let bytes = 0;
  for await (const chunk of decoded) {
    bytes += chunk.length;
    if (bytes > maxBytes) {
      throw new Fault('egress_failed', `The response is larger than ${maxBytes} bytes. Ask for less at a time.`);
    }
    yield chunk;
  }
}
