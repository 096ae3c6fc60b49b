// The only ways in which a contract's text enters generated source: as an escaped literal, or as a name reduced to
// ASCII letters and digits. It never enters a comment or a template string.
import { splitWords } from '../rest/secret-names.ts';
import { isRecord } from '../values.ts';

const WIDTH = 120;

/** Source that the generator composed itself, to stand inside a {@link literal}. */
export class Code {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** Invisible characters are spelled out too, so that a reviewer reads what the compiler does. */
function stringLiteral(text: string): string {
  const json = JSON.stringify(text).replace(/[\p{C}\u2028\u2029]/gu, (character) => {
    return `\\u{${character.codePointAt(0)?.toString(16)}}`;
  });
  return text.includes("'") ? json : `'${json.slice(1, -1).replaceAll('\\"', '"')}'`;
}

function propertyName(key: string): string {
  // Written any other way, this key would set the object's prototype.
  if (key === '__proto__') return "['__proto__']";
  return /^[A-Za-z_$][\w$]*$/.test(key) ? key : stringLiteral(key);
}

/** JSON as TypeScript, for a line that is indented by `indent` and has `taken` more characters on it. */
export function literal(value: unknown, indent = 0, taken = 0): string {
  if (value instanceof Code) return value.text;
  if (typeof value === 'string') return stringLiteral(value);
  if (!isRecord(value) && !Array.isArray(value)) return JSON.stringify(value);
  const list = Array.isArray(value);
  const members = Object.entries(value).flatMap(([key, member]) => {
    const name = list ? '' : `${propertyName(key)}: `;
    return member === undefined ? [] : name + literal(member, indent + 2, name.length + 1);
  });
  const line = list ? `[${members.join(', ')}]` : members.length > 0 ? `{ ${members.join(', ')} }` : '{}';
  if (members.length === 0 || (indent + taken + line.length <= WIDTH && !line.includes('\n'))) return line;
  const margin = ' '.repeat(indent);
  const lines = members.map((member) => `${margin}  ${member},\n`).join('');
  return list ? `[\n${lines}${margin}]` : `{\n${lines}${margin}}`;
}

/** A call of `callee`, which is the generator's own text, with literal arguments. Trailing `undefined`s are left out. */
export function call(callee: string, args: unknown[], indent = 0): string {
  const given = args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
  const line = `${callee}(${given.map((arg) => literal(arg, indent, callee.length + 3)).join(', ')})`;
  if (given.length === 1 && typeof given[0] !== 'string') return line;
  if (indent + line.length <= WIDTH && !line.includes('\n')) return line;
  const margin = ' '.repeat(indent);
  return `${callee}(\n${given.map((arg) => `${margin}  ${literal(arg, indent + 2, 1)},\n`).join('')}${margin})`;
}

/** `names` are identifiers that {@link pascalCase} or the generator made. */
export function importLine(names: Iterable<string>, from: string): string {
  const sorted = [...new Set(names)].sort();
  const line = `import { ${sorted.join(', ')} } from '${from}';\n`;
  if (sorted.length === 0) return '';
  return line.length <= WIDTH ? line : `import {\n${sorted.map((name) => `  ${name},\n`).join('')}} from '${from}';\n`;
}

function wordsOf(text: string, fallback: string): string[] {
  const words = splitWords(text.slice(0, 120).normalize('NFD').replace(/\p{M}/gu, ''));
  return /^[a-z]/.test(words[0] ?? '') ? words : [fallback, ...words];
}

/** It starts with a letter: `fallback` leads where the text would not. */
export function snakeCase(text: string, fallback: string): string {
  return wordsOf(text, fallback).join('_');
}

export function pascalCase(text: string): string {
  return wordsOf(text, 'api')
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join('');
}

/** Makes a function that gives each name once, and numbers its repeats. */
export function uniqueNames(reserved: string[] = [], separator = ''): (name: string) => string {
  const counts = new Map(reserved.map((name) => [name, 1]));
  return (wanted) => {
    let name = wanted;
    while (counts.has(name)) {
      const count = (counts.get(wanted) ?? 1) + 1;
      counts.set(wanted, count);
      name = `${wanted}${separator}${count}`;
    }
    counts.set(name, 1);
    return name;
  };
}

/** Prose on one line, cut to `max` characters. */
export function clip(text: unknown, max: number): string | undefined {
  if (typeof text !== 'string') return undefined;
  const line = text
    .slice(0, max * 2)
    .replace(/\s+/g, ' ')
    .trim();
  return line.length <= max ? line || undefined : `${line.slice(0, max - 1).toWellFormed()}…`;
}

/** Leaves an empty list out of the source. */
export function orAbsent<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}
