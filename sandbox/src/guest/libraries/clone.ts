// The HTML standard's structured clone, within one realm.
import { interfaceOf } from '../interfaces.ts';

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
/** These never change, so they can stand for their own copies. */
const IMMUTABLE = /^(?:Blob|CryptoKey|DOMException|File)$/;
const UNCLONEABLE =
  /^(?:Promise|Symbol|Weak\w+|FinalizationRegistry|Generator|AsyncGenerator|\w+ Iterator|URL|URLSearchParams|Headers|Request|Response|FormData|\w+Stream)$/;
const BOXED = /^(?:BigInt|Boolean|Number|String)$/;

type Clone = (value: unknown) => unknown;

const refuse = (kind: string): Error => new DOMException(`A value of type ${kind} cannot be cloned.`, 'DataCloneError');

/** A copy of the object without its members, which may lead back to it. */
function copyShell(value: object, clone: Clone): object {
  const kind = interfaceOf(value);
  if (UNCLONEABLE.test(kind)) throw refuse(kind);
  if (IMMUTABLE.test(kind)) return value;
  if (BOXED.test(kind)) return Object(value.valueOf());
  if (Array.isArray(value)) return Object.assign([], { length: value.length });
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof Error) return new (ERRORS.find(({ name }) => name === value.name) ?? Error)(value.message);
  if (!ArrayBuffer.isView(value)) return {};
  const length = value instanceof DataView ? value.byteLength : Reflect.get(value, 'length');
  return Reflect.construct(Reflect.get(globalThis, kind), [clone(value.buffer), value.byteOffset, length]);
}

function copyMembers(value: object, copy: object, clone: Clone): void {
  const define = (key: string, enumerable: boolean): void => {
    const member = clone(Reflect.get(value, key));
    Object.defineProperty(copy, key, { value: member, enumerable, writable: true, configurable: true });
  };
  if (value instanceof Map && copy instanceof Map) for (const [key, item] of value) copy.set(clone(key), clone(item));
  else if (value instanceof Set && copy instanceof Set) for (const item of value) copy.add(clone(item));
  else if (value instanceof Error)
    for (const key of 'cause' in value ? ['stack', 'cause'] : ['stack']) define(key, false);
  else if (Array.isArray(copy) || copy.constructor === Object) for (const key of Object.keys(value)) define(key, true);
}

export function structuredClone(root: unknown, options?: { transfer?: Iterable<unknown> }): unknown {
  const transferred = [...(options?.transfer ?? [])].map((item) => {
    if (item instanceof ArrayBuffer) return item;
    throw new DOMException('Only an ArrayBuffer can be transferred.', 'DataCloneError');
  });
  const copies = new Map<object, object>();
  const clone: Clone = (value) => {
    if (typeof value === 'function' || typeof value === 'symbol') throw refuse(typeof value);
    if (typeof value !== 'object' || value === null) return value;
    const known = copies.get(value);
    if (known) return known;
    const copy = copyShell(value, clone);
    copies.set(value, copy);
    if (copy !== value) copyMembers(value, copy, clone);
    return copy;
  };
  const copy = clone(root);
  for (const buffer of transferred) buffer.transfer(0);
  return copy;
}
