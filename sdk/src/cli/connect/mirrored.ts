// Over HTTP, a tool may ask for some of its arguments to be repeated as headers. A stdio client knows nothing of that.
import * as z from 'zod';

const MAX_LEVELS = 32;
const nodeSchema = z.object({
  'x-mcp-header': z.string().optional(),
  properties: z.record(z.string(), z.unknown()).optional(),
});
const valuesSchema = z.record(z.string(), z.unknown());

function encode(text: string): string {
  const isPlain = /^[!-~]([ -~]*[!-~])?$/.test(text) && !text.startsWith('=?');
  return isPlain ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`;
}

export function mirrorArguments(schema: unknown, value: unknown, level = 0): Record<string, string> {
  const { 'x-mcp-header': name, properties = {} } = nodeSchema.safeParse(schema).data ?? {};
  if (name && (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean')) {
    return { [`mcp-param-${name}`]: encode(String(value)) };
  }
  const values = level < MAX_LEVELS ? (valuesSchema.safeParse(value).data ?? {}) : {};
  return Object.assign(
    {},
    ...Object.entries(values).map(([key, each]) => mirrorArguments(properties[key], each, level + 1)),
  );
}
