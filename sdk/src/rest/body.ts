import { isRecord } from '../values.ts';
import type { ApiBody } from './operation.ts';
import { toPairs, toText, unsendable } from './styles.ts';

export interface EncodedBody {
  content: string | Uint8Array<ArrayBuffer> | FormData;
  /** Absent for multipart, whose boundary `fetch` chooses. */
  mediaType?: string;
}

/** A file is its text, or `{ base64, filename?, contentType? }`. */
function readFile(name: string, file: unknown): string | Uint8Array<ArrayBuffer> {
  if (!isRecord(file)) return toText(file);
  try {
    return Uint8Array.from(atob(toText(file.base64)), (character) => character.charCodeAt(0));
  } catch {
    throw unsendable(name, 'is not valid base64.');
  }
}

function toMultipart(fields: [string, unknown][], files: string[]): FormData {
  const form = new FormData();
  for (const [name, value] of fields) {
    for (const item of [value].flat()) {
      if (files.includes(name)) {
        const { filename = name, contentType = '' } = isRecord(item) ? item : {};
        form.append(name, new Blob([readFile(name, item)], { type: toText(contentType) }), toText(filename));
      } else {
        form.append(name, toText(item));
      }
    }
  }
  return form;
}

export function encodeBody({ as, mediaType, encoding = {}, files = [] }: ApiBody, value: unknown): EncodedBody {
  if (as === 'json') return { content: JSON.stringify(value), mediaType: mediaType ?? 'application/json' };
  if (as === 'raw') return { content: readFile('body', value), mediaType: mediaType ?? 'application/octet-stream' };
  const fields = Object.entries(isRecord(value) ? value : {});
  if (as === 'multipart') return { content: toMultipart(fields, files) };
  const pairs = fields.flatMap(([name, field]) => {
    const stated = Object.hasOwn(encoding, name) ? encoding[name] : undefined;
    // Unless a style is stated, OpenAPI writes an object in a form as JSON.
    return toPairs(name, field, stated ?? (isRecord(field) ? { style: 'json' } : {}));
  });
  return { content: pairs.join('&'), mediaType: 'application/x-www-form-urlencoded' };
}
