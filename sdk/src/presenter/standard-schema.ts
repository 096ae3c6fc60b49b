import { isThenable } from '../values.ts';
import { compilePruner, type JsonSchema } from './prune.ts';
import { Mismatch, warnWhenEmptied, type Reader } from './reader.ts';
import { outlineZod } from './zod-outline.ts';

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { key: PropertyKey })[];
  /** These two are outside the standard. They come from the schema, never from the value. */
  readonly expected?: unknown;
  readonly code?: unknown;
}

interface Outcome {
  readonly value?: unknown;
  readonly issues?: readonly Issue[];
}

/** The part of the Standard Schema interface that the framework uses. zod, Valibot and ArkType implement it. */
export interface StandardSchema<Output = unknown> {
  readonly '~standard': {
    readonly vendor?: string;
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
      throw new Mismatch(describeIssue(issue), path);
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
  if (schema['~standard'].vendor === 'zod') return outlineZod(schema);
  // Some libraries keep undeclared keys, and nothing here could strip them.
  throw new TypeError(
    'This schema cannot say which fields it declares. Use a Model, zod, or one that gives its JSON Schema.',
  );
}

/** A library's own message may quote the value, which can be one that the agent must not see. */
function describeIssue({ expected, code }: Issue): string {
  if (typeof expected === 'string') return `expected ${expected}`;
  return typeof code === 'string' ? `it does not fit the schema (${code})` : 'it does not fit the schema';
}

function reportLabels(node: JsonSchema, path: string[], onLabel: (path: string[], label: string) => void): void {
  if (node.description) onLabel(path, node.description);
  for (const [key, child] of Object.entries(node.properties ?? {})) reportLabels(child, [...path, key], onLabel);
  for (const child of [node.items ?? [], node.anyOf ?? []].flat()) {
    reportLabels(node.description ? { ...child, description: undefined } : child, path, onLabel);
  }
}
