import { randomUUIDv7 } from 'node:crypto';

/** What an event says. Never a token, a secret or an argument's value. */
export interface EventFields {
  type: string;
  tenantId: string;
  [field: string]: unknown;
}

/** One line of JSON that starts with its `id` and `time`, so that the sealer finds both without parsing it. */
export function formatEvent(fields: EventFields): string {
  return `{"id":"${randomUUIDv7()}","time":"${new Date().toISOString()}",${JSON.stringify(fields).slice(1)}`;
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
