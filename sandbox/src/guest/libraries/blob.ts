import { joinBytes, streamBytes, viewBytes } from '../bytes.ts';
import { nameInterfaces, toText } from '../interfaces.ts';

/** The bytes that a Blob holds, not a copy. Anything else gives `undefined`. */
export let peekBytes: (value: unknown) => Uint8Array | undefined;

export class Blob {
  readonly #bytes: Uint8Array;
  readonly #type: string;

  static {
    peekBytes = (value) => (value instanceof Blob ? value.#bytes : undefined);
  }

  constructor(parts: Iterable<unknown> = [], options?: { type?: string }) {
    if (typeof parts !== 'object') throw new TypeError('A Blob takes a list of parts.');
    this.#bytes = joinBytes(
      [...parts].map((part) => viewBytes(part) ?? peekBytes(part) ?? new TextEncoder().encode(toText(part))),
    );
    const type = toText(options?.type ?? '');
    this.#type = /^[ -~]*$/.test(type) ? type.toLowerCase() : '';
  }

  get size(): number {
    return this.#bytes.length;
  }

  get type(): string {
    return this.#type;
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  stream(): ReadableStream<Uint8Array> {
    return streamBytes(() => this.#bytes.slice());
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(this.#bytes);
  }

  async bytes(): Promise<Uint8Array> {
    return this.#bytes.slice();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.#bytes.slice().buffer;
  }
}

export class File extends Blob {
  readonly #name: string;
  readonly #lastModified: number;

  constructor(parts: Iterable<unknown>, name: string, options?: { type?: string; lastModified?: number }) {
    if (name === undefined) throw new TypeError('A File needs a name.');
    super(parts, options);
    this.#name = toText(name).toWellFormed();
    this.#lastModified = Number(options?.lastModified ?? Date.now());
  }

  get name(): string {
    return this.#name;
  }

  get lastModified(): number {
    return this.#lastModified;
  }
}

type Entry = [name: string, value: string | File];

function toEntry(name: string, value: unknown, fileName: string | undefined): Entry {
  const key = toText(name).toWellFormed();
  if (!(value instanceof Blob)) {
    if (fileName !== undefined) throw new TypeError('Only a Blob can have a file name.');
    return [key, toText(value).toWellFormed()];
  }
  if (value instanceof File && fileName === undefined) return [key, value];
  const lastModified = value instanceof File ? value.lastModified : undefined;
  return [key, new File([value], fileName ?? 'blob', { type: value.type, lastModified })];
}

export class FormData {
  #entries: Entry[] = [];

  append(name: string, value: unknown, fileName?: string): void {
    this.#entries.push(toEntry(name, value, fileName));
  }

  set(name: string, value: unknown, fileName?: string): void {
    const entry = toEntry(name, value, fileName);
    const place = this.#entries.findIndex(([key]) => key === entry[0]);
    this.delete(entry[0]);
    this.#entries.splice(place < 0 ? this.#entries.length : place, 0, entry);
  }

  get(name: string): Entry[1] | null {
    return this.getAll(name)[0] ?? null;
  }

  getAll(name: string): Entry[1][] {
    return this.#entries.filter(([key]) => key === toText(name)).map(([, value]) => value);
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }

  delete(name: string): void {
    this.#entries = this.#entries.filter(([key]) => key !== toText(name));
  }

  entries(): IteratorObject<Entry> {
    return this.#entries.values().map(([name, value]) => [name, value]);
  }

  keys(): IteratorObject<string> {
    return this.entries().map(([name]) => name);
  }

  values(): IteratorObject<Entry[1]> {
    return this.entries().map(([, value]) => value);
  }

  forEach(callback: (value: Entry[1], name: string, form: FormData) => void, self?: unknown): void {
    for (const [name, value] of this.entries()) callback.call(self, value, name, this);
  }

  [Symbol.iterator](): IteratorObject<Entry> {
    return this.entries();
  }
}

nameInterfaces({ Blob, File, FormData });
