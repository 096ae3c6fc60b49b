import type { Content, ResourceContents } from '../contracts/connector.ts';
import { ToolResponse } from './response.ts';

/** Few enough to pass as arguments. */
const CHUNK_BYTES = 8192;

function toBase64(data: string | Uint8Array): string {
  if (typeof data === 'string') return data;
  let binary = '';
  for (let at = 0; at < data.length; at += CHUNK_BYTES) {
    binary += String.fromCharCode(...data.subarray(at, at + CHUNK_BYTES));
  }
  return btoa(binary);
}

export function resourceContents(uri: string, body: string | Uint8Array, mimeType?: string): ResourceContents {
  return {
    uri,
    ...(mimeType && { mimeType }),
    ...(typeof body === 'string' ? { text: body } : { blob: toBase64(body) }),
  };
}

/** Makes the blocks of an answer or a prompt. Images and audio take bytes, or text in base64. */
export const content = {
  text: (text: string): Content => ({ type: 'text', text }),
  image: (data: string | Uint8Array, mimeType: string): Content => ({ type: 'image', data: toBase64(data), mimeType }),
  audio: (data: string | Uint8Array, mimeType: string): Content => ({ type: 'audio', data: toBase64(data), mimeType }),
  /** A resource's text or bytes, carried in the answer. */
  resource: (uri: string, body: string | Uint8Array, mimeType?: string): Content => ({
    type: 'resource',
    resource: resourceContents(uri, body, mimeType),
  }),
  /** A pointer to a resource that the client can read. */
  link: (uri: string, name: string, about: { description?: string; mimeType?: string } = {}): Content => ({
    type: 'resource_link',
    uri,
    name,
    ...about,
  }),
};

/** Answers with exactly these blocks. A string is a text block. */
export function respond(...blocks: (Content | string)[]): ToolResponse {
  return new ToolResponse(blocks.map((block) => (typeof block === 'string' ? content.text(block) : block)));
}
