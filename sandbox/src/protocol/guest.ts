// How a worker starts and drives the guest: the runtime that shares an isolate with the connector.
import type { Limits } from '../limits.ts';
import { MAX_TEXT_CHARS } from './records.ts';
import type { AskWorker } from './services.ts';

/** The script's name in stack traces. */
export const SCRIPT_NAME = 'connector.js';

/** What an isolate is told when it wakes. None of it is in a snapshot. */
export interface GuestConfig {
  secrets: Record<string, string>;
  reportsManifest: boolean;
}

/**
 * Given a batch of records, possibly empty, runs a slice of the guest's work. Given nothing, returns what the guest
 * has to say: the milliseconds until it wants to run again (or `Infinity`), a space, how many events wait for a slice
 * of their own, a line break, and a batch of records.
 */
export type EnterGuest = (batch?: string) => string | undefined;

/** The guest, once its globals are in place. */
export interface Guest {
  /** Connects it to its worker: before the bundle runs, or after a snapshot is restored. */
  attach(configJson: string, askWorker: AskWorker, wakeWorker: () => void): EnterGuest;
  /** Prepares for a start-up with no worker, in which only the repeatable services answer. */
  beginDetached(askWorker: AskWorker): void;
  /** Says why that start-up must not be kept in a snapshot, or gives `''`. */
  endDetached(): string;
}

/** After this long the replies so far go out, and the CPU limit counts afresh. */
export const SLICE_MS = 5;

/** A batch from the guest takes no further record once it is this long, or has this many. */
export const FULL_BATCH_CHARS = 256 * 1024;
export const FULL_BATCH_RECORDS = 256;

export function maxBatchChars({ maxResultBytes, maxRequestBytes }: Limits): number {
  return FULL_BATCH_CHARS + Math.max(maxResultBytes, maxRequestBytes) + 2 * MAX_TEXT_CHARS;
}
