import { MAX_RANDOM_BYTES, type AskWorker } from '../protocol/services.ts';
import { fromLatin1, viewBytes } from './bytes.ts';
import { DOMException } from './events/dom-exception.ts';
import { loadLibrary } from './globals.ts';
import { interfaceOf } from './interfaces.ts';

/** A trip to the worker costs far more than the bytes of one UUID. */
const REFILL_BYTES = 4096;

export function createCrypto(askWorker: AskWorker): object {
  // Each byte is handed out once. No snapshot holds any, since a bundle that asks for them at start-up gets none.
  let unused: Uint8Array = new Uint8Array(0);

  function takeRandom(count: number): Uint8Array {
    if (unused.length < count) {
      const text = askWorker('randomBytes', `${Math.max(count, REFILL_BYTES)}`);
      if (text === undefined) throw new DOMException('No random bytes are available.', 'OperationError');
      unused = fromLatin1(text);
    }
    const taken = unused.subarray(0, count);
    unused = unused.subarray(count);
    return taken;
  }

  function getRandomValues(array: unknown): unknown {
    const bytes = /(?:Int|Uint)\d+(?:Clamped)?Array$/.test(interfaceOf(array)) ? viewBytes(array) : undefined;
    if (!bytes) throw new DOMException('getRandomValues takes a typed array of integers.', 'TypeMismatchError');
    if (bytes.length > MAX_RANDOM_BYTES) {
      throw new DOMException(`getRandomValues fills at most ${MAX_RANDOM_BYTES} bytes.`, 'QuotaExceededError');
    }
    bytes.set(takeRandom(bytes.length));
    return array;
  }

  /** RFC 9562, version 4. */
  function randomUUID(): string {
    let uuid = '';
    takeRandom(16).forEach((random, place) => {
      const byte = place === 6 ? (random & 0x0f) | 0x40 : place === 8 ? (random & 0x3f) | 0x80 : random;
      uuid += ([4, 6, 8, 10].includes(place) ? '-' : '') + byte.toString(16).padStart(2, '0');
    });
    return uuid;
  }

  return {
    getRandomValues,
    randomUUID,
    get subtle() {
      return loadLibrary('subtle').subtle;
    },
  };
}
