import type { Content } from '../contracts/connector.ts';
import { ToolResponse } from './response.ts';

/** Leaves room for the notice and some data. */
export const MIN_EGRESS_BYTES = 1024;

function payloadOf(block: Content): string {
  return block.type === 'text' ? block.text : JSON.stringify(block);
}

/**
 * Cuts a response's blocks to `maxBytes` of UTF-8 in all, the notice included. Only text can be cut; another block that
 * does not fit is left out. Structured content would carry what was cut, so it goes too, and that makes it an error.
 */
export function capBytes(response: ToolResponse, maxBytes: number): ToolResponse {
  // A UTF-16 unit takes three bytes at most, so most responses need no encoding.
  if (response.content.reduce((units, block) => units + payloadOf(block).length, 0) * 3 <= maxBytes) return response;

  const encoder = new TextEncoder();
  const blocks = response.content.map((block) => ({
    block,
    bytes: encoder.encode(payloadOf(block).slice(0, maxBytes + 1)),
  }));
  if (blocks.reduce((total, { bytes }) => total + bytes.length, 0) <= maxBytes) return response;

  const notice = `\n\n[SYSTEM INTERVENTION: This response was cut to ${maxBytes} bytes and is incomplete. Ask for less, with a filter or a smaller page.]`;
  const content: Content[] = [];
  let room = maxBytes - notice.length;
  for (const { block, bytes } of blocks) {
    if (bytes.length > room) {
      // Step back over continuation bytes, so that no character is split.
      while (((bytes[room] ?? 0) & 0xc0) === 0x80) room--;
      const start = block.type === 'text' ? new TextDecoder().decode(bytes.subarray(0, room)) : '';
      content.push({ type: 'text', text: start + notice });
      break;
    }
    content.push(block);
    room -= bytes.length;
  }
  return new ToolResponse(content, response.isError || response.structuredContent !== undefined);
}
