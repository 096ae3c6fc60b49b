// What a guest may ask of its worker, synchronously: strings in, strings out. Bytes go one to a character.

export type Service =
  | 'library'
  | 'randomBytes'
  /** JSON `[algorithm, an HMAC key's length or null]`, a line break, the key, the data. */
  | 'digest'
  /** An id, a line break, a packed call. It only starts the call: the outcome is a `served` record under that id. */
  | 'subtle';

/** The services whose answer depends on their input alone. A bundle that uses any other at start-up gets no snapshot. */
export const REPEATABLE_SERVICES: readonly Service[] = ['library', 'digest'];

/** Bounds any service's input, and with it the time for which the worker's thread is busy. */
export const MAX_SERVICE_CHARS = 24 * 1024 * 1024;
/** The Web Cryptography API's own cap. */
export const MAX_RANDOM_BYTES = 65_536;

/** Runs a service in the worker and waits for it. `undefined` means that the input was refused. */
export type AskWorker = (service: Service, input: string) => string | undefined;
