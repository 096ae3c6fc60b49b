import { escapeAttribute, escapeText } from '../response/markup.ts';
import { textResponse, type ToolResponse } from '../response/response.ts';
import { MAX_PROBLEMS } from './json-schema.ts';
import type { Parameter } from './parameters.ts';

/** A call's arguments. */
export type Arguments = Record<string, unknown>;

/** Makes a strict check of a call's arguments, which gives the handler's input, or else the error to answer with. */
export function compileValidator(
  action: string,
  parameters: readonly Parameter[],
): (args: Arguments) => Arguments | ToolResponse {
  const byName = new Map(parameters.map((parameter) => [parameter.name, parameter]));
  const requiredCount = parameters.filter(({ required }) => required).length;
  return (args) => {
    let input = args;
    let missing = requiredCount;
    for (const name in args) {
      const parameter = byName.get(name);
      if (!parameter?.type.accepts(args[name])) return explain(action, byName, args);
      if (parameter.required) missing--;
      if (parameter.type.parse) input = { ...input, [name]: parameter.type.parse(args[name]) };
    }
    return missing === 0 ? input : explain(action, byName, args);
  };
}

const MAX_QUOTED_CHARACTERS = 50;
const MAX_QUOTED_KEYS = 10;

function shorten(text: string): string {
  if (text.length <= MAX_QUOTED_CHARACTERS) return text;
  return `${text.slice(0, MAX_QUOTED_CHARACTERS - 1).toWellFormed()}…`;
}

function quote(value: unknown): string {
  return shorten(JSON.stringify(value));
}

function explain(action: string, parameters: ReadonlyMap<string, Parameter>, args: Arguments): ToolResponse {
  const lines = [`<validation_error action="${escapeAttribute(action)}">`];
  const report = (name: string, problem: string): void => {
    lines.push(`<field name="${escapeAttribute(name)}">${escapeText(problem)}</field>`);
  };

  for (const { name, type, required } of parameters.values()) {
    const value = Object.hasOwn(args, name) ? args[name] : undefined;
    if (Object.hasOwn(args, name) ? type.accepts(value) : !required) continue;
    const whole = [{ path: [], message: `Expected ${type.expected}.`, sent: value }];
    const problems = value === undefined ? whole : (type.problems?.(value) ?? whole);
    for (const { path, message, sent } of problems.slice(0, MAX_PROBLEMS)) {
      const fault = sent === undefined ? 'Missing.' : `Invalid value. You sent ${quote(sent)}.`;
      report([name, ...path.map(shorten)].join('.'), `${fault} ${message}`);
    }
  }
  const unknown = Object.keys(args).filter((name) => !parameters.has(name));
  if (unknown.length > 0) {
    const sent = unknown.slice(0, MAX_QUOTED_KEYS).map(quote).join(', ');
    const expected = parameters.size > 0 ? `only ${[...parameters.keys()].join(', ')}` : 'no parameters';
    report('(root)', `Unknown keys: ${sent}${unknown.length > MAX_QUOTED_KEYS ? ', …' : ''}. Expected ${expected}.`);
  }

  lines.push('<recovery>Nothing was run. Correct these fields and call again.</recovery>');
  lines.push('</validation_error>');
  return textResponse(lines.join('\n'), true);
}
