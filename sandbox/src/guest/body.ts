import type { BodyEncoding } from '../protocol/records.ts';

/** A request's or a response's body, in the form in which it crosses. */
export interface Body {
  encoding: BodyEncoding;
  text: string;
}

/** Stays well below the number of arguments that a call can take. */
const BYTES_PER_STEP = 8192;

function toLatin1(bytes: Uint8Array): string {
  let text = '';
  for (let start = 0; start < bytes.length; start += BYTES_PER_STEP) {
    text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(start, start + BYTES_PER_STEP));
  }
  return text;
}

export function fromLatin1(text: string): Uint8Array {
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

export function viewBytes({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}

/** Converts what an author gave as a body, and sets the Content-Type that it implies unless one is set. */
export function extractBody(given: unknown, headers: Headers): Body | undefined {
  if (given === undefined || given === null) return undefined;
  if (given instanceof ArrayBuffer) return { encoding: 'latin1', text: toLatin1(new Uint8Array(given)) };
  if (ArrayBuffer.isView(given)) return { encoding: 'latin1', text: toLatin1(viewBytes(given)) };
  const isText = typeof given === 'string';
  if (!isText && !(given instanceof URLSearchParams)) {
    throw new TypeError('A body must be a string, bytes or URLSearchParams. To send an object, use JSON.stringify.');
  }
  if (!headers.has('content-type')) {
    headers.set('content-type', `${isText ? 'text/plain' : 'application/x-www-form-urlencoded'};charset=UTF-8`);
  }
  return { encoding: 'utf8', text: given.toString() };
}
