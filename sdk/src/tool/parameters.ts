import { escapeAttribute, escapeText } from '../response/markup.ts';
import { textResponse, type ToolResponse } from '../response/response.ts';

/** A parameter's type: how it is listed, checked and named in an error. */
export interface ParameterType {
  schema: object;
  expected: string;
  accepts(value: unknown): boolean;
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

export function toInputSchema(parameters: readonly Parameter[]): { type: 'object'; [keyword: string]: unknown } {
  const required = parameters.filter((parameter) => parameter.required).map(({ name }) => name);
  const properties = parameters.map(({ name, type, description }) => [
    name,
    { ...type.schema, ...(description && { description }) },
  ]);
  return {
    type: 'object',
    properties: Object.fromEntries(properties),
    ...(required.length > 0 && { required }),
    additionalProperties: false,
  };
}

type Arguments = Record<string, unknown>;

/** Makes a strict check of a call's arguments, which gives the error to answer with, or nothing when they are valid. */
export function compileValidator(
  action: string,
  parameters: readonly Parameter[],
): (args: Arguments) => ToolResponse | undefined {
  const byName = new Map(parameters.map((parameter) => [parameter.name, parameter]));
  const requiredCount = parameters.filter(({ required }) => required).length;
  return (args) => {
    let missing = requiredCount;
    for (const name in args) {
      const parameter = byName.get(name);
      if (!parameter?.type.accepts(args[name])) return explain(action, byName, args);
      if (parameter.required) missing--;
    }
    return missing === 0 ? undefined : explain(action, byName, args);
  };
}

const MAX_QUOTED_CHARACTERS = 50;
const MAX_QUOTED_KEYS = 10;

function quote(value: unknown): string {
  const text = JSON.stringify(value) ?? 'nothing';
  if (text.length <= MAX_QUOTED_CHARACTERS) return text;
  return `${text.slice(0, MAX_QUOTED_CHARACTERS - 1).toWellFormed()}…`;
}

function explain(action: string, parameters: ReadonlyMap<string, Parameter>, args: Arguments): ToolResponse {
  const lines = [`<validation_error action="${escapeAttribute(action)}">`];
  const report = (name: string, problem: string): void => {
    lines.push(`<field name="${escapeAttribute(name)}">${escapeText(problem)}</field>`);
  };

  for (const { name, type, required } of parameters.values()) {
    if (!Object.hasOwn(args, name)) {
      if (required) report(name, `Missing. Expected ${type.expected}.`);
    } else if (!type.accepts(args[name])) {
      report(name, `Invalid value. You sent ${quote(args[name])}. Expected ${type.expected}.`);
    }
  }
  const unknown = Object.keys(args).filter((name) => !parameters.has(name));
  if (unknown.length > 0) {
    const sent = unknown.slice(0, MAX_QUOTED_KEYS).map(quote).join(', ');
    const expected = parameters.size > 0 ? `only ${[...parameters.keys()].join(', ')}` : 'no parameters';
    report('(root)', `Unknown keys: ${sent}${unknown.length > MAX_QUOTED_KEYS ? ', …' : ''}. Expected ${expected}.`);
  }

  lines.push('<recovery>Nothing was run. Correct these fields and call the tool again.</recovery>');
  lines.push('</validation_error>');
  return textResponse(lines.join('\n'), true);
}
