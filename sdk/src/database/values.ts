// Converts between a field's value as the agent writes it and a statement's parameter.
import { dropKeys } from '../rest/secret-names.ts';
import { unsendable } from '../rest/styles.ts';
import type { ColumnSpec } from './schema.ts';

const HEX = '0123456789abcdef';
const BASE_36 = `${HEX}ghijklmnopqrstuvwxyz`;
const CROCKFORD = '0123456789ABCDEFGHJKMNPQRSTVWXYZ';
const URL_SAFE = `${BASE_36}ABCDEFGHIJKLMNOPQRSTUVWXYZ_-`;
const INSTANT = /^(\d{4}-\d\d-\d\d)(?:T\d\d:\d\d(?::\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/;

function random(alphabet: string, length: number): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(length)), (n) => alphabet[n % alphabet.length]).join('');
}

function time(alphabet: string, length: number): string {
  const digits = Date.now().toString(alphabet.length).padStart(length, '0');
  return digits.replace(/./g, (digit) => alphabet.charAt(Number.parseInt(digit, 36)));
}

/** A value in the format of Prisma's function of that name. */
export function generateValue(kind: NonNullable<ColumnSpec['generate']>): string {
  switch (kind) {
    case 'now':
    case 'updatedAt':
      return new Date().toISOString();
    case 'uuid':
      return crypto.randomUUID();
    case 'uuid7':
      return `${time(HEX, 12).replace(/^.{8}/, '$&-')}-7${crypto.randomUUID().slice(15)}`;
    case 'cuid':
      return `c${time(BASE_36, 8)}${random(BASE_36, 16)}`;
    case 'cuid2':
      return random(BASE_36.slice(10), 1) + random(BASE_36, 23);
    case 'ulid':
      return time(CROCKFORD, 10) + random(CROCKFORD, 16);
    default:
      return random(URL_SAFE, Number(kind.slice('nanoid'.length)));
  }
}

function toInstant(field: string, text: string): string {
  const [, day, fraction = '', zone] = INSTANT.exec(text) ?? [];
  // `Date` would read February 31 as a day in March.
  if (!day || Number.isNaN(Date.parse(text)) || !new Date(day).toISOString().startsWith(day)) {
    throw unsendable(field, 'must be a date, or a time with its zone, such as 2030-01-31T09:30:00Z.');
  }
  // A column without a time zone holds UTC, and would drop an offset instead of applying it.
  if (zone === undefined) return `${text}T00:00:00Z`;
  // PostgreSQL keeps microseconds, which a `Date` does not.
  return zone === 'Z' ? text : new Date(text).toISOString().replace(/\.\d+/, fraction);
}

function toBytes(field: string, base64: string): string {
  try {
    return `\\x${Array.from(atob(base64), (byte) => byte.charCodeAt(0).toString(16).padStart(2, '0')).join('')}`;
  } catch {
    throw unsendable(field, 'is not valid base64.');
  }
}

export function toParameter(field: string, column: ColumnSpec, value: unknown): unknown {
  if (value === null) return null;
  if (column.list && Array.isArray(value)) {
    return value.map((item) => toParameter(field, { ...column, list: false }, item));
  }
  if (column.type === 'json') return JSON.stringify(value);
  if (typeof value !== 'string') return value;
  if (column.type === 'timestamp') return toInstant(field, value);
  if (column.type === 'bytes') return toBytes(field, value);
  return column.labels && Object.hasOwn(column.labels, value) ? column.labels[value] : value;
}

/** A JSON column has no declared fields, so secrets are taken out of it by name. */
export function fromColumn(column: ColumnSpec, value: unknown, isSecret: (name: string) => boolean): unknown {
  if (column.type === 'json') return dropKeys(value, isSecret);
  const { labels } = column;
  if (!labels) return value;
  if (Array.isArray(value)) return value.map((item) => fromColumn(column, item, isSecret));
  return Object.keys(labels).find((name) => labels[name] === value) ?? value;
}
