import { loadLibrary } from '../globals.ts';
import type { Headers } from './headers.ts';
import { bytesOf, readStream, type Payload, type Whole } from './payload.ts';

export const PAYLOAD = Symbol('payload');

function textOf(whole: Whole): string {
  if (whole.encoding === 'latin1') return new TextDecoder().decode(bytesOf(whole));
  return whole.text.startsWith('\uFEFF') ? whole.text.slice(1) : whole.text;
}

/** The ways to read a Request or a Response. */
export abstract class Body {
  readonly #payload: Payload | null;

  constructor(payload: Payload | null) {
    this.#payload = payload;
  }

  abstract get headers(): Headers;

  get [PAYLOAD](): Payload | null {
    return this.#payload;
  }

  get body(): ReadableStream<Uint8Array> | null {
    return this.#payload?.stream ?? null;
  }

  get bodyUsed(): boolean {
    return this.#payload?.isUsed ?? false;
  }

  text(): Promise<string> {
    return this.#read(textOf);
  }

  json(): Promise<unknown> {
    return this.#read((whole) => JSON.parse(textOf(whole)));
  }

  bytes(): Promise<Uint8Array> {
    return this.#read(bytesOf);
  }

  arrayBuffer(): Promise<ArrayBuffer> {
    return this.#read((whole) => bytesOf(whole).buffer);
  }

  blob(): Promise<Blob> {
    const type = this.headers.get('content-type')?.replaceAll('; ', ';') ?? '';
    return this.#read((whole) => new Blob([bytesOf(whole)], { type }));
  }

  formData(): Promise<FormData> {
    const type = this.headers.get('content-type') ?? '';
    return this.#read((whole) => loadLibrary('multipart').parseForm(bytesOf(whole), type));
  }

  async #read<Value>(convert: (whole: Whole) => Value): Promise<Value> {
    const source = this.#payload?.take() ?? { encoding: 'utf8', text: '' };
    return convert('text' in source ? source : await readStream(source));
  }
}
