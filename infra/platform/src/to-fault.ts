import { isDatabaseDown } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { Log } from './log.ts';

const RETRY_AFTER_MS = 1000;

/** Nothing ran, so the caller may try again. */
export function unavailable(what: string, cause?: unknown): Fault {
  return new Fault('unavailable', `${what} Nothing ran; try again in a moment.`, {
    cause,
    retryAfterMs: RETRY_AFTER_MS,
  });
}

/** Gives any throw a message that is safe to show, and logs the ones that nobody expected. */
export function toFault(error: unknown, log: Log, callId?: string): Fault {
  if (error instanceof Fault) return error;
  // Fastify's own refusals of a request, such as an oversized body or a failed schema.
  if (error instanceof Error && 'statusCode' in error && Number(error.statusCode) < 500) {
    if (error.statusCode === 413) return new Fault('too_large', 'The request body is over the size limit.');
    if (error.statusCode === 415) return new Fault('unsupported_media_type', 'Send "Content-Type: application/json".');
    return new Fault('bad_request', error.message);
  }
  log.error({ err: error, callId }, 'a request failed');
  if (isDatabaseDown(error)) {
    return new Fault('unavailable', 'The database is not answering.', { retryAfterMs: RETRY_AFTER_MS });
  }
  return new Fault('internal', 'Something went wrong on our side. The operator can find the cause in the log.');
}

/** The headers that go with a fault's HTTP status. */
export function faultHeaders(fault: Fault): Record<string, string> {
  if (fault.code === 'unauthenticated') return { 'www-authenticate': 'Bearer realm="fusegate"' };
  return fault.retryAfterMs === undefined ? {} : { 'retry-after': String(Math.ceil(fault.retryAfterMs / 1000)) };
}
