// Whatever its fields hold, an event is one line of well-formed JSON of a bounded size.
import { hash, randomUUID } from 'node:crypto';

/** What an event says. Never a token, a secret or, unless an admin named it, an argument's value. */
export interface EventFields {
  type: string;
  tenantId: string;
  [field: string]: unknown;
}

export const MAX_EVENT_BYTES = 32_000;
/** Leaves room for `id`, `time`, `seq` and `hash`. */
const MAX_FIELDS_BYTES = MAX_EVENT_BYTES - 200;
/** JSON leaves these as they are, yet some readers end a line at them and terminals obey them. */
const UNSAFE = /[\u0080-\u009f\u2028\u2029]/g;

let stampedAtMs = 0;
let stamp = '';

/** Formatting a date costs as much as the rest of an event, and many events share a millisecond. */
function timestamp(): string {
  const nowMs = Date.now();
  if (nowMs !== stampedAtMs) stamp = new Date((stampedAtMs = nowMs)).toISOString();
  return stamp;
}

function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (Buffer.byteLength(json) === json.length) return json;
  return json.replace(UNSAFE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Puts a size and a digest in place of the largest fields, until the rest fit. */
function shrink(fields: EventFields): string {
  const largestFirst = Object.entries(fields)
    .map(([name, value]) => ({ name, json: toJson(value ?? null) }))
    .sort((a, b) => b.json.length - a.json.length);
  const kept = { ...fields };
  for (const { name, json } of largestFirst) {
    kept[name] = `[omitted: ${Buffer.byteLength(json)} bytes, SHA-256 ${hash('sha256', json)}]`;
    const shrunk = toJson(kept);
    if (Buffer.byteLength(shrunk) <= MAX_FIELDS_BYTES) return shrunk;
  }
  throw new Error(`a ${fields.type} event has too many fields`);
}

/** The line starts with its `id` and `time`, so that the sealer finds both without parsing it. */
export function formatEvent(fields: EventFields): string {
  if ((fields.id ?? fields.time ?? fields.seq ?? fields.hash) !== undefined) {
    throw new Error(`a ${fields.type} event sets a field that belongs to the log`);
  }
  let json = toJson(fields);
  if (json.length > MAX_FIELDS_BYTES / 3 && Buffer.byteLength(json) > MAX_FIELDS_BYTES) json = shrink(fields);
  return `{"id":"${randomUUID()}","time":"${timestamp()}",${json.slice(1)}`;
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
