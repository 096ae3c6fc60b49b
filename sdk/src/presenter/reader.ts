import { isRecord } from '../values.ts';

/** Checks a value against its declaration and gives a copy that holds only what was declared. */
export type Reader = (value: unknown) => unknown;

/** A value that breaks its declaration. The path is filled in as it unwinds, so that a good value pays nothing. */
export class Mismatch extends Error {
  readonly path: PropertyKey[];

  constructor(problem: string, path: PropertyKey[] = []) {
    super(problem);
    this.path = path;
  }
}

/** Names the value's type and never the value, which may be one that the agent must not see. */
export function mismatch(expected: string, value: unknown): never {
  const type = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  throw new Mismatch(`expected ${expected}, got ${value === undefined ? 'nothing' : type}`);
}

export function rethrowAt(key: PropertyKey, error: unknown): never {
  if (error instanceof Mismatch) error.path.unshift(key);
  throw error;
}

export function readList(list: readonly unknown[], readItem: Reader): unknown[] {
  const items: unknown[] = [];
  try {
    for (const item of list) items.push(readItem(item));
  } catch (error) {
    rethrowAt(items.length, error);
  }
  return items;
}

/** Makes a function that warns once, on being shown an object of which stripping left nothing. */
export function warnWhenEmptied(where: string): (original: unknown) => void {
  let warned = false;
  return (original) => {
    if (warned || !isRecord(original)) return;
    const keys = Object.keys(original);
    if (keys.length === 0) return;
    warned = true;
    console.warn(
      `${where}: stripping left an empty object. Its keys (${keys.slice(0, 10).join(', ')}) are undeclared or hidden. ` +
        'Declare the ones that the agent should see.',
    );
  };
}
