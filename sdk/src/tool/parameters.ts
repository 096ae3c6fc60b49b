import { isStandardSchema, type StandardSchema } from '../presenter/standard-schema.ts';
import { isRecord, isThenable } from '../values.ts';
import { compileJsonSchema, type Problem } from './json-schema.ts';

/** A parameter's type: how it is listed, checked and named in an error. */
export interface ParameterType {
  schema: Record<string, unknown>;
  expected: string;
  accepts(value: unknown): boolean;
  /** Where inside a refused value the faults are. */
  problems?(value: unknown): Problem[];
  /** What the handler gets for an accepted value, where that differs from what was sent. */
  parse?(value: unknown): unknown;
}

export interface Parameter {
  name: string;
  type: ParameterType;
  required: boolean;
  description: string | undefined;
}

export const STRING: ParameterType = {
  schema: { type: 'string' },
  expected: 'a string',
  accepts: (value) => typeof value === 'string',
};

export const NUMBER: ParameterType = {
  schema: { type: 'number' },
  expected: 'a number',
  accepts: (value) => Number.isFinite(value),
};

export const BOOLEAN: ParameterType = {
  schema: { type: 'boolean' },
  expected: 'true or false',
  accepts: (value) => typeof value === 'boolean',
};

export const JSON_VALUE: ParameterType = {
  schema: { anyOf: [{ type: 'object' }, { type: 'array', items: {} }] },
  expected: 'a JSON object or array',
  accepts: (value) => typeof value === 'object' && value !== null,
};

export function oneOf(values: readonly string[]): ParameterType {
  if (values.length === 0) throw new TypeError('An enum parameter needs at least one value.');
  const allowed = new Set<unknown>(values);
  return {
    schema: { type: 'string', enum: [...allowed] },
    expected: `one of ${values.map((value) => JSON.stringify(value)).join(', ')}`,
    accepts: (value) => allowed.has(value),
  };
}

/** A type from JSON Schema, or from a library that can give its JSON Schema. */
export function fromSchema(source: object): ParameterType {
  if (isStandardSchema(source)) return fromStandardSchema(source);
  const check = compileJsonSchema(source);
  return {
    schema: { ...source },
    expected: 'a value as the schema describes it',
    accepts: (value) => check(value),
    problems(value) {
      const problems: Problem[] = [];
      check(value, { path: [], problems });
      return problems;
    },
  };
}

function fromStandardSchema({ '~standard': standard }: StandardSchema): ParameterType {
  if (!standard.jsonSchema) {
    throw new TypeError('This schema cannot give its JSON Schema. Use zod 4.2 or later, or pass JSON Schema itself.');
  }
  const validate = (value: unknown): Awaited<ReturnType<typeof standard.validate>> => {
    const outcome = standard.validate(value);
    if (isThenable(outcome)) throw new TypeError("A parameter's schema must not be asynchronous.");
    return outcome;
  };
  return {
    schema: { ...standard.jsonSchema.input({ target: 'draft-2020-12' }) },
    expected: 'a value as the schema describes it',
    accepts: (value) => !validate(value).issues,
    parse: (value) => validate(value).value,
    problems: (value) =>
      (validate(value).issues ?? []).map(({ message, path = [] }) => {
        const keys = path.map((step) => String(typeof step === 'object' ? step.key : step));
        return { path: keys, message, sent: keys.reduce((inner, key) => Object(inner)[key], value) };
      }),
  };
}

export function toInputSchema(parameters: readonly Parameter[]): { type: 'object'; [keyword: string]: unknown } {
  const required = parameters.filter((parameter) => parameter.required).map(({ name }) => name);
  const definitions: Record<string, unknown> = {};
  const properties = parameters.map(({ name, type, description }) => {
    const { $defs, $schema: _dialect, $id: _id, ...schema } = repoint(type.schema, name);
    for (const [key, value] of Object.entries(isRecord($defs) ? $defs : {})) definitions[`${name}.${key}`] = value;
    return [name, { ...schema, ...(description && { description }) }];
  });
  return {
    type: 'object',
    properties: Object.fromEntries(properties),
    ...(required.length > 0 && { required }),
    additionalProperties: false,
    ...(Object.keys(definitions).length > 0 && { $defs: definitions }),
  };
}

/** A parameter's references start at its own schema. In the listing they start at the tool's, which holds all `$defs`. */
function repoint(schema: object, name: string): Record<string, unknown> {
  const step = encodeURIComponent(name.replaceAll('~', '~0').replaceAll('/', '~1'));
  return JSON.parse(JSON.stringify(schema), (key, value: unknown) => {
    if (key !== '$ref' || typeof value !== 'string' || !value.startsWith('#')) return value;
    return value.startsWith('#/$defs/') ? `#/$defs/${step}.${value.slice(8)}` : `#/properties/${step}${value.slice(1)}`;
  });
}
