// A cursor is the key of a page's last row. It comes back from the agent, so its values are only ever parameters.
import { unsendable } from '../rest/styles.ts';

export function writeCursor(values: unknown[]): string {
  return btoa(encodeURIComponent(JSON.stringify(values)));
}

export function readCursor(cursor: unknown, length: number): unknown[] {
  try {
    const values: unknown = typeof cursor === 'string' && JSON.parse(decodeURIComponent(atob(cursor)));
    if (Array.isArray(values) && values.length === length) return values;
  } catch {
    // Refused below, like any other text that is not a cursor.
  }
  throw unsendable('cursor', 'is not the nextCursor of an earlier page of this list.');
}
