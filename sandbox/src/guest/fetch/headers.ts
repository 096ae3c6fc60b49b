import { nameInterfaces, toText } from '../interfaces.ts';

export type HeadersInput = Iterable<Iterable<unknown>> | Record<string, unknown>;

/** What HTTP allows as a header's name or a method. */
export const TOKEN = /^[!#$%&'*+\-.^_`|~\w]+$/;
const NOT_IN_VALUE = /[\0\n\r\u0100-\uffff]/;
const WHITESPACE = '\t\n\r ';

function toName(given: unknown): string {
  const name = toText(given);
  if (!TOKEN.test(name)) throw new TypeError(`"${name}" is not a valid header name.`);
  return name.toLowerCase();
}

function toValue(name: string, given: unknown): string {
  const text = toText(given);
  let start = 0;
  let end = text.length;
  while (start < end && WHITESPACE.includes(text.charAt(start))) start++;
  while (start < end && WHITESPACE.includes(text.charAt(end - 1))) end--;
  const value = text.slice(start, end);
  // The message leaves the value out, since it is often a credential.
  if (NOT_IN_VALUE.test(value)) throw new TypeError(`The header "${name}" holds a character that HTTP does not allow.`);
  return value;
}

export class Headers {
  readonly #values = new Map<string, string[]>();

  constructor(given: HeadersInput = {}) {
    if (typeof given !== 'object' || given === null) throw new TypeError('Headers take an object or a list of pairs.');
    for (const entry of Symbol.iterator in given ? given : Object.entries(given)) {
      const pair = typeof entry === 'object' ? [...entry] : [];
      if (pair.length !== 2) throw new TypeError('A header must be a pair of a name and a value.');
      this.append(pair[0], pair[1]);
    }
  }

  append(name: unknown, value: unknown): void {
    const key = toName(name);
    const text = toValue(key, value);
    const values = this.#values.get(key);
    if (values) values.push(text);
    else this.#values.set(key, [text]);
  }

  set(name: unknown, value: unknown): void {
    const key = toName(name);
    this.#values.set(key, [toValue(key, value)]);
  }

  get(name: unknown): string | null {
    const key = toName(name);
    return this.#values.get(key)?.join(key === 'cookie' ? '; ' : ', ') ?? null;
  }

  getSetCookie(): string[] {
    return [...(this.#values.get('set-cookie') ?? [])];
  }

  has(name: unknown): boolean {
    return this.#values.has(toName(name));
  }

  delete(name: unknown): void {
    this.#values.delete(toName(name));
  }

  entries(): IteratorObject<[string, string]> {
    const entries: [string, string][] = [];
    for (const name of [...this.#values.keys()].sort()) {
      if (name === 'set-cookie') for (const cookie of this.getSetCookie()) entries.push([name, cookie]);
      else entries.push([name, this.get(name) ?? '']);
    }
    return entries.values();
  }

  keys(): IteratorObject<string> {
    return this.entries().map(([name]) => name);
  }

  values(): IteratorObject<string> {
    return this.entries().map(([, value]) => value);
  }

  forEach(callback: (value: string, name: string, headers: Headers) => void, self?: unknown): void {
    for (const [name, value] of this.entries()) callback.call(self, value, name, this);
  }

  [Symbol.iterator](): IteratorObject<[string, string]> {
    return this.entries();
  }
}

nameInterfaces({ Headers });
