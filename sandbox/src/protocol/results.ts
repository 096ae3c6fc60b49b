// How a call's result crosses. Most are only blocks of text, and those cross as a record each: escaping them as JSON and
// reading that back would cost more than the rest of their way. Any other result is its JSON. Either form is a claim.
import { isRecord } from '@fusegate/sdk/contracts';
import { formatRecord, readRecords } from './records.ts';

/** No JSON begins with it. */
const TEXT = '=';
/** A control character becomes `\u0000`. */
const MAX_JSON_BYTES_PER_CHAR = 6;
const MAX_UTF8_BYTES_PER_CHAR = 3;
/** Six times this and a record's head are more than JSON puts around the blocks. */
const WRAPPING_CHARS = 3;

function hasOnlyKeys(value: unknown, count: number): value is Record<string, unknown> {
  return isRecord(value) && !('toJSON' in value) && Object.keys(value).length === count;
}

function textsFit(chars: number, maxBytes: number): boolean {
  return (chars + WRAPPING_CHARS) * MAX_JSON_BYTES_PER_CHAR <= maxBytes;
}

/** Gives nothing for a result that must cross as JSON. */
export function formatTexts(result: unknown, maxBytes: number): string | undefined {
  const content: unknown = hasOnlyKeys(result, 1) && result.content;
  if (!Array.isArray(content)) return undefined;
  let records = '';
  for (const block of content) {
    const text = hasOnlyKeys(block, 2) && block.type === 'text' && block.text;
    // The pipe's UTF-8 cannot carry half of a surrogate pair.
    if (typeof text !== 'string' || !textsFit(records.length + text.length, maxBytes) || !text.isWellFormed())
      return undefined;
    records += formatRecord(TEXT, 0, text);
  }
  return records !== '' && textsFit(records.length, maxBytes) ? records : undefined;
}

/** Whether the result's JSON is within `maxBytes`. */
export function resultFits(sent: string, maxBytes: number): boolean {
  if (sent.startsWith(TEXT)) return textsFit(sent.length, maxBytes);
  return sent.length * MAX_UTF8_BYTES_PER_CHAR <= maxBytes || Buffer.byteLength(sent) <= maxBytes;
}

/** A slice of a longer string would put the whole reply on JSON.stringify's slow path. */
function copyOf(text: string): string {
  return [text.slice(0, 1), text.slice(1)].join('');
}

/** Throws when it is in neither form. */
export function parseResult(sent: string): unknown {
  if (!sent.startsWith(TEXT)) return JSON.parse(sent);
  const content: object[] = [];
  readRecords(sent, (_kind, _id, text) => content.push({ type: 'text', text: copyOf(text) }));
  return { content };
}
