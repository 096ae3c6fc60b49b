// What a worker relays lies outside its small heap. V8 frees that in the background, which on a busy machine can fall so
// far behind that a sound connector's large results take the worker past its RSS limit.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { MIB } from '../limits.ts';

const COLLECT_EVERY_BYTES = 32 * MIB;

/** Gives a function to tell of each payload. Call this before any isolate exists, so that no guest is given `gc`. */
export function createCollector(): (bytes: number) => void {
  setFlagsFromString('--expose-gc');
  const collect: () => void = runInNewContext('gc');
  setFlagsFromString('--no-expose-gc');
  let uncollectedBytes = 0;
  return (bytes) => {
    uncollectedBytes += bytes;
    if (uncollectedBytes < COLLECT_EVERY_BYTES) return;
    uncollectedBytes = 0;
    collect();
  };
}
