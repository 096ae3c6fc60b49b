import type { InputPlan, InputSchema } from '../plan.ts';

function sampleValue(schema: InputSchema): unknown {
  if (schema.enum) return schema.enum[0];
  if (schema.anyOf?.[0]) return sampleValue(schema.anyOf[0]);
  const { minimum = -Infinity, maximum = Infinity, minLength = 0, maxLength, maxItems = 1, required = [] } = schema;
  switch (schema.type) {
    case 'integer':
      return Math.min(Math.max(1, Math.ceil(minimum)), Math.floor(maximum));
    case 'number':
      return Math.min(Math.max(1, minimum), maximum);
    case 'boolean':
      return true;
    case 'array':
      return maxItems > 0 ? [sampleValue(schema.items ?? {})] : [];
    case 'object':
      return Object.fromEntries(required.map((key) => [key, sampleValue(schema.properties?.[key] ?? {})]));
    default:
      return 'sample'.padEnd(minLength, 'x').slice(0, maxLength);
  }
}

/** The least that a tool accepts. */
export function sampleArguments(inputs: InputPlan[]): Record<string, unknown> {
  const needed = inputs.filter(({ required }) => required);
  return Object.fromEntries(needed.map(({ name, schema }) => [name, sampleValue(schema)]));
}
