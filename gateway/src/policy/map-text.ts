export type MapText = (text: string) => string;

/** A shorter number is no card or account number. */
const MIN_SCANNED_NUMBER = 100_000;
/** The protocol's own words, and bytes in base64. */
const NOT_TEXT = new Set(['type', 'role', 'method', 'mode', 'level', 'mimeType', 'blob', 'resultType']);
/** Whatever their author likes, keys included. */
const FREE_FORM = new Set(['structuredContent', 'arguments', 'variables', 'data', '_meta', 'requestedSchema']);

function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

/** Maps every key, string and long number of some JSON. A number that changes becomes text. */
export function mapData(value: unknown, map: MapText): unknown {
  if (typeof value === 'string') return map(value);
  if (typeof value === 'number' && Math.abs(value) >= MIN_SCANNED_NUMBER) {
    const mapped = map(String(value));
    return mapped === String(value) ? value : mapped;
  }
  if (Array.isArray(value)) return value.map((item) => mapData(item, map));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [map(key), mapData(item, map)]));
}

/** Maps the text in an MCP message that has passed its schema, and leaves its structure as it is. */
export function mapMessage<Message>(message: Message, map: MapText): Message;
export function mapMessage(value: unknown, map: MapText): unknown {
  if (typeof value === 'string') return map(value);
  if (Array.isArray(value)) return value.map((item) => mapMessage(item, map));
  if (!isObject(value)) return value;
  const isMedia = 'mimeType' in value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => {
      if (typeof item === 'string' && (NOT_TEXT.has(key) || (isMedia && key === 'data'))) return [key, item];
      return [key, FREE_FORM.has(key) ? mapData(item, map) : mapMessage(item, map)];
    }),
  );
}
