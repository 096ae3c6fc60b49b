import { isThenable } from '../values.ts';
import { compilePruner, type JsonSchema } from './prune.ts';
import { Mismatch, warnWhenEmptied, type Reader } from './reader.ts';

interface Outcome {
  readonly value?: unknown;
  readonly issues?: readonly { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] }[];
}

/** The part of the Standard Schema interface that the framework uses. zod, Valibot and ArkType implement it. */
export interface StandardSchema<Output = unknown> {
  readonly '~standard': {
    validate(value: unknown): Outcome | Promise<Outcome>;
    readonly types?: { readonly output: Output };
    readonly jsonSchema?: Record<
      'input' | 'output',
      (options: { target: 'draft-2020-12'; libraryOptions?: Record<string, unknown> }) => object
    >;
  };
}

export function isStandardSchema(value: unknown): value is StandardSchema {
  return '~standard' in Object(value);
}

/** Validates with the author's library, then strips what a loose schema let through. Reports each description. */
export function compileStandardSchema(
  schema: StandardSchema,
  where: string,
  onLabel: (path: string[], label: string | undefined) => void,
): Reader {
  const standard = schema['~standard'];
  const outline = outlineOf(schema);
  const prune = compilePruner(outline);
  const warn = warnWhenEmptied(where);
  reportLabels(outline, [], onLabel);

  return (value) => {
    const outcome = standard.validate(value);
    if (isThenable(outcome)) throw new TypeError(`${where}: a Presenter's schema must not be asynchronous.`);
    const [issue] = outcome.issues ?? [];
    if (issue) {
      const path = issue.path?.map((step) => (typeof step === 'object' ? step.key : step));
      throw new Mismatch(issue.message, path);
    }
    const kept = prune(outcome.value);
    if (kept?.constructor === Object && Object.keys(kept).length === 0) warn(value);
    return kept;
  };
}

export function outlineOf(schema: StandardSchema): JsonSchema {
  const converter = schema['~standard'].jsonSchema;
  try {
    if (converter) return converter.output({ target: 'draft-2020-12', libraryOptions: { unrepresentable: 'any' } });
  } catch {
    // The interface lets a library refuse to convert a schema, which still validates.
  }
  return describeByShape(schema, new Set());
}

/** What zod 3 and zod/mini, which do not convert themselves to JSON Schema, show of their structure. */
interface ZodLike {
  description?: string;
  shape?: Record<string, object>;
  element?: object;
  unwrap?(): object;
}

function describeByShape(schema: object, ancestors: ReadonlySet<object>): JsonSchema {
  if (ancestors.has(schema)) return {};
  const inner = (child: object): JsonSchema => describeByShape(child, new Set([...ancestors, schema]));
  const zod: ZodLike = schema;
  const { description, shape, element } = zod;
  if (shape) {
    const properties = Object.entries(shape).map(([key, child]) => [key, inner(child)]);
    return { description, properties: Object.fromEntries(properties) };
  }
  if (element) return { description, items: inner(element) };
  return { description, anyOf: zod.unwrap && [inner(zod.unwrap())] };
}

function reportLabels(node: JsonSchema, path: string[], onLabel: (path: string[], label: string) => void): void {
  if (node.description) onLabel(path, node.description);
  for (const [key, child] of Object.entries(node.properties ?? {})) reportLabels(child, [...path, key], onLabel);
  for (const child of [node.items ?? [], node.anyOf ?? []].flat()) {
    reportLabels(node.description ? { ...child, description: undefined } : child, path, onLabel);
  }
}
