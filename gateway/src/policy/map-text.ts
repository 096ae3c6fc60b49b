import { maskStrings } from '@fusegate/sdk/contracts';

export type MapText = (text: string) => string;

/** The protocol's own words, by the field that holds them. Anything else in such a field is somebody's text. */
const WORDS = new Map([
  ['type', /^(?:text|image|audio|resource|resource_link|tool_use|tool_result)$/],
  ['role', /^(?:user|assistant)$/],
  ['action', /^(?:accept|decline|cancel)$/],
  ['mode', /^(?:form|url|auto|required|none)$/],
  ['level', /^(?:debug|info|notice|warning|error|critical|alert|emergency)$/],
  ['method', /^(?:elicitation\/create|sampling\/createMessage|roots\/list|notifications\/[a-z/]{1,20})$/],
  ['mimeType', /^(?:application|audio|font|image|text|video)\/[\w.+-]{1,100}$/],
]);
/** Whatever their author likes, keys included. */
const FREE_FORM = new Set([
  ...['structuredContent', 'arguments', 'variables', 'data', '_meta'],
  ...['requestedSchema', 'inputSchema', 'input', 'metadata'],
]);

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

function holdsBase64(owner: Record<string, unknown>, key: string): boolean {
  return key === 'blob' ? 'uri' in owner : key === 'data' && (owner.type === 'image' || owner.type === 'audio');
}

/** Maps the text in an MCP message, and leaves its structure as it is. */
export function mapMessage<Message>(message: Message, map: MapText): Message;
export function mapMessage(value: unknown, map: MapText): unknown {
  if (typeof value === 'string') return map(value);
  if (Array.isArray(value)) return value.map((item) => mapMessage(item, map));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => {
      if (typeof item === 'string' && (WORDS.get(key)?.test(item) || holdsBase64(value, key))) return [key, item];
      const isFilledForm = key === 'content' && 'action' in value;
      return [key, isFilledForm || FREE_FORM.has(key) ? maskStrings(item, map) : mapMessage(item, map)];
    }),
  );
}
