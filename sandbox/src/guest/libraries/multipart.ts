import { getMultipartBoundary, parseMultipart } from '@remix-run/multipart-parser';
import { FormDataEncoder } from 'form-data-encoder';

/** The heap's limit already bounds a body that has arrived whole. */
const UNLIMITED = { maxFileSize: Infinity, maxTotalSize: Infinity, maxParts: Infinity };

export function encodeMultipart(form: FormData): { blob: Blob; type: string } {
  const encoder = new FormDataEncoder(form, crypto.randomUUID());
  // The encoder gives bytes of its own, and the form's Files.
  const parts = [...encoder.values()] as (Uint8Array<ArrayBuffer> | File)[];
  return { blob: new Blob(parts), type: encoder.contentType };
}

export function parseForm(bytes: Uint8Array, contentType: string): FormData {
  const form = new FormData();
  if (/^application\/x-www-form-urlencoded\s*(?:;|$)/i.test(contentType)) {
    for (const [name, value] of new URLSearchParams(`&${new TextDecoder().decode(bytes)}`)) form.append(name, value);
    return form;
  }
  const boundary = /^multipart\/form-data\s*;/i.test(contentType) ? getMultipartBoundary(contentType) : null;
  if (boundary === null) throw new TypeError('The Content-Type is not that of a form.');
  try {
    for (const part of parseMultipart(bytes, { boundary, ...UNLIMITED })) {
      const { name = '', filename, mediaType: type = 'text/plain' } = part;
      form.append(name, filename === undefined ? part.text : new File([part.arrayBuffer], filename, { type }));
    }
  } catch (error) {
    throw new TypeError('The body is not a valid form.', { cause: error });
  }
  return form;
}
