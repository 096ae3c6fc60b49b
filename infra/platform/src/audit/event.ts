import { randomUUID } from 'node:crypto';

/** What an event says. Never a token, a secret or an argument's value. */
export interface EventFields {
  type: string;
  tenantId: string;
  [field: string]: unknown;
}

let stampedAtMs = 0;
let stamp = '';

/** Formatting a date costs as much as the rest of an event, and many events share a millisecond. */
function timestamp(): string {
  const nowMs = Date.now();
  if (nowMs !== stampedAtMs) stamp = new Date((stampedAtMs = nowMs)).toISOString();
  return stamp;
}

/** One line of JSON that starts with its `id` and `time`, so that the sealer finds both without parsing it. */
export function formatEvent(fields: EventFields): string {
  return `{"id":"${randomUUID()}","time":"${timestamp()}",${JSON.stringify(fields).slice(1)}`;
}

export const EVENT_ID_OFFSET = '{"id":"'.length;
const ID_END = EVENT_ID_OFFSET + 36;
const TIME_OFFSET = ID_END + '","time":"'.length;

export function eventIdOf(event: string): string {
  return event.slice(EVENT_ID_OFFSET, ID_END);
}

export function eventTimeOf(event: string): string {
  return event.slice(TIME_OFFSET, TIME_OFFSET + 24);
}
