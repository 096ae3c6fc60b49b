import type { TextContent } from '../contracts/connector.ts';
import { ToolResponse } from './response.ts';

/** Leaves room for the notice and some data. */
export const MIN_EGRESS_BYTES = 1024;

/** Cuts a response's text to `maxBytes` of UTF-8 in all, the notice included. */
export function capBytes(response: ToolResponse, maxBytes: number): ToolResponse {
  // A UTF-16 unit takes three bytes at most, so most responses need no encoding.
  if (response.content.reduce((units, { text }) => units + text.length, 0) * 3 <= maxBytes) return response;

  const encoder = new TextEncoder();
  const blocks = response.content.map(({ text }) => ({ text, bytes: encoder.encode(text.slice(0, maxBytes + 1)) }));
  if (blocks.reduce((total, { bytes }) => total + bytes.length, 0) <= maxBytes) return response;

  const notice = `\n\n[SYSTEM INTERVENTION: This response was cut to ${maxBytes} bytes and is incomplete. Ask for less, with a filter or a smaller page.]`;
  const content: TextContent[] = [];
  let room = maxBytes - notice.length;
  for (const { text, bytes } of blocks) {
    if (bytes.length > room) {
      // Step back over continuation bytes, so that no character is split.
      while (((bytes[room] ?? 0) & 0xc0) === 0x80) room--;
      content.push({ type: 'text', text: new TextDecoder().decode(bytes.subarray(0, room)) + notice });
      break;
    }
    content.push({ type: 'text', text });
    room -= bytes.length;
  }
  return new ToolResponse(content, response.isError);
}
