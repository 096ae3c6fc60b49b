import { StringDecoder } from 'node:string_decoder';

/** Node keeps a text of about a million characters outside the heap, where only a full collection frees it. */
const PIECE_BYTES = 1_000_000;

/** Decodes UTF-8 into a text that is quick to collect. */
export function decode(bytes: Buffer): string {
  if (bytes.length <= PIECE_BYTES) return bytes.toString();
  const decoder = new StringDecoder();
  let text = '';
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) text += decoder.write(bytes.subarray(at, at + PIECE_BYTES));
  return text + decoder.end();
}
