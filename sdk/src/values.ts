import { isRecord } from './contracts/is-record.ts';

export { canonicalJson } from './contracts/canonical-json.ts';
export { isRecord };

/** Whether `value` can be awaited. Database clients return lazy queries that are not promises. */
export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return isRecord(value) && typeof value.then === 'function';
}

/** What JSON would write in an object's place. */
export function toJsonForm(value: unknown): unknown {
  return isRecord(value) && typeof value.toJSON === 'function' ? value.toJSON() : value;
}

/** A value, now or later. */
export type Eventually<Value> = Value | PromiseLike<Value>;

/** Like `then`, but a value that is already there costs no turn of the microtask queue. */
export function andThen<Value, Next>(
  value: Eventually<Value>,
  next: (value: Value) => Eventually<Next>,
): Eventually<Next> {
  return isThenable(value) ? Promise.resolve<Value>(value).then(next) : next(value);
}

/** A copy without the fields that are `undefined` or an empty array. */
export function compact<Fields extends object>(fields: Fields): Partial<Fields> {
  const kept = Object.entries(fields).filter(([, value]) =>
    Array.isArray(value) ? value.length > 0 : value !== undefined,
  );
  // Only whole entries were removed.
  return Object.fromEntries(kept) as Partial<Fields>;
}

/** Refuses a setting that is not a whole number of at least `least`. */
export function assertCount(what: string, value: unknown, least: number): asserts value is number {
  if (typeof value !== 'number' || !Number.isInteger(value) || value < least) {
    throw new RangeError(`${what} must be a whole number, ${least} or more.`);
  }
}
