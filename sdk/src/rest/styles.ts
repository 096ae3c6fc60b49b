// OpenAPI's parameter styles. Values are escaped before they are joined, so none can add a parameter or a segment.
import { ToolError } from '../response/tool-error.ts';
import { isRecord } from '../values.ts';
import type { Encoding, Style } from './operation.ts';

type Escape = (text: string) => string;

const DELIMITERS: Partial<Record<Style, string>> = { spaceDelimited: ' ', pipeDelimited: '|', tabDelimited: '\t' };

/** An argument that is valid for the tool, but that HTTP cannot carry. */
export function unsendable(name: string, problem: string): ToolError {
  return new ToolError('INVALID_ARGUMENT', `"${name}" ${problem}`).suggest(
    'Nothing was sent. Correct it and call again.',
  );
}

export function escapeUrl(text: string): string {
  return encodeURIComponent(text.toWellFormed());
}

export function toText(value: unknown): string {
  return typeof value === 'string' ? value : value === null ? '' : JSON.stringify(value);
}

function join(value: unknown, style: Style, escape: Escape): string {
  const items = Array.isArray(value) ? value : isRecord(value) ? Object.entries(value).flat() : [value];
  const delimiter = DELIMITERS[style];
  return items.map((item) => escape(toText(item))).join(delimiter ? escape(delimiter) : ',');
}

function deepPairs(name: string, value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [`${escapeUrl(name)}=${escapeUrl(toText(value))}`];
  return Object.entries(value).flatMap(([key, inner]) => deepPairs(`${name}[${key}]`, inner));
}

/** Escaped `name=value` pairs, for a query, a cookie or a form. */
export function toPairs(name: string, value: unknown, encoding: Encoding): string[] {
  const { style = 'form', explode = style === 'form' } = encoding;
  const pair = (key: string, item: unknown): string => `${escapeUrl(key)}=${escapeUrl(toText(item))}`;
  if (style === 'json') return [pair(name, JSON.stringify(value))];
  if (style === 'deepObject') return deepPairs(name, value);
  if (explode && Array.isArray(value)) return value.map((item) => pair(name, item));
  if (explode && isRecord(value)) return Object.entries(value).map(([key, item]) => pair(key, item));
  return [`${escapeUrl(name)}=${join(value, style, escapeUrl)}`];
}

/** The value of a header, or with `escapeUrl` a part of a path. */
export function toValue(name: string, value: unknown, encoding: Encoding & { escape?: Escape }): string {
  const { style = 'simple', explode = false, escape = String } = encoding;
  if (style === 'json') return escape(JSON.stringify(value));
  if (style === 'matrix') return `;${toPairs(name, value, { explode }).join(';')}`;
  const prefix = style === 'label' ? '.' : '';
  if (!explode || typeof value !== 'object' || value === null) return prefix + join(value, style, escape);
  const items = Object.entries(value).map(
    ([key, item]) => (Array.isArray(value) ? '' : `${escape(key)}=`) + escape(toText(item)),
  );
  return prefix + items.join(prefix || ',');
}
