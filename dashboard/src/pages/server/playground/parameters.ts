// Turns a tool's input schema into fields, and what was typed into arguments. The server validates them, as it does
// an agent's, so the playground shows the very refusal that an agent would get.
import type { Values } from '../../../ui/values.ts';

export interface Parameter {
  name: string;
  required: boolean;
  description: string | undefined;
  /** The schema's default, as it would be typed. */
  fallback: string | undefined;
  kind: 'text' | 'number' | 'choice' | 'json';
  choices: unknown[];
  schema: unknown;
}

export function toRecord(value: unknown): Record<string, unknown> {
  return typeof value === 'object' && value !== null ? { ...value } : {};
}

export function show(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

export function listParameters({ properties, required }: Record<string, unknown>): Parameter[] {
  return Object.entries(toRecord(properties)).map(([name, schema]) => {
    const { type, description, enum: listed, default: fallback } = toRecord(schema);
    const choices = Array.isArray(listed) ? listed : type === 'boolean' ? [true, false] : [];
    const plain = type === 'string' ? 'text' : type === 'number' || type === 'integer' ? 'number' : 'json';
    return {
      name,
      required: Array.isArray(required) && required.includes(name),
      description: typeof description === 'string' ? description : undefined,
      fallback: fallback === undefined ? undefined : show(fallback),
      kind: choices.length > 0 ? 'choice' : plain,
      choices,
      schema,
    };
  });
}

function parseArgument({ name, kind, choices }: Parameter, text: string): unknown {
  if (kind === 'text') return text;
  if (kind === 'number') return Number(text);
  if (kind === 'choice') return choices[Number(text)];
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`${name} must be JSON, such as ["a", "b"], {"key": 1} or "text".`);
  }
}

/** A field is named by its place, since a parameter's own name could hide a property of the form. */
export function readArguments(parameters: Parameter[], values: Values): Record<string, unknown> {
  return Object.fromEntries(
    parameters.flatMap((parameter, index) => {
      const text = values.exact(`argument-${index}`);
      return text === '' ? [] : [[parameter.name, parseArgument(parameter, text)]];
    }),
  );
}
