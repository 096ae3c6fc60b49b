// How a worker starts and drives the guest: the runtime that shares an isolate with the connector.
import type { Limits } from '../limits.ts';
import { MAX_TEXT_CHARS } from './records.ts';

/** The script's name in stack traces. */
export const SCRIPT_NAME = 'connector.js';

export interface GuestConfig {
  secrets: Record<string, string>;
  limits: Limits;
  reportsManifest: boolean;
}

export type { AskWorker, Service } from './services.ts';

/**
 * Given a batch of records, possibly empty, runs a slice of the guest's work. Given nothing, returns what the guest
 * has to say: the milliseconds until it wants to run again (or `Infinity`), a line break, and a batch of records.
 */
export type EnterGuest = (batch?: string) => string | undefined;

/** A batch from the guest takes no further record once it is this long. */
export const FULL_BATCH_CHARS = 1024 * 1024;

export function maxBatchChars({ maxResultBytes, maxRequestBytes }: Limits): number {
  return FULL_BATCH_CHARS + Math.max(maxResultBytes, maxRequestBytes) + 2 * MAX_TEXT_CHARS;
}
