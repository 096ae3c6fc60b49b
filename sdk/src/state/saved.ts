import type { StateAccess } from '../contracts/stateful.ts';
import { isRecord } from '../values.ts';

/** The author's `state` object as JSON. Keys that the saved copy lacks, such as a later deployment's, start afresh. */
export function accessState(state: object): StateAccess {
  if (!isRecord(state)) throw new TypeError('The "state" option takes a plain object.');
  const read = (): string => JSON.stringify(state, refuseCollections);
  const initial = read();
  return {
    read,
    write(json) {
      // An unchanged state keeps its inner objects, to which the author may hold references.
      if (json === lastKnown(state)) return;
      for (const key of Object.keys(state)) delete state[key];
      const saved: object = { ...JSON.parse(initial), ...JSON.parse(json) };
      Object.defineProperties(state, Object.getOwnPropertyDescriptors(saved));
    },
  };
}

/** A state that a failed call left unfit for JSON must still be replaceable. */
function lastKnown(state: object): string | undefined {
  try {
    return JSON.stringify(state, refuseCollections);
  } catch {
    return undefined;
  }
}

/** JSON would save these as `{}`, and their contents would be lost in silence. */
function refuseCollections(key: string, value: unknown): unknown {
  if (value instanceof Map || value instanceof Set) {
    throw new TypeError(`state: "${key}" is a Map or Set, which cannot be saved. Use an object or an array.`);
  }
  return value;
}
