// The parts that every comparison is made of. A field that no rule names is never called safe.
import { isRecord } from './is-record.ts';

/** The classes of change, least severe first. */
export const SEVERITIES = ['cosmetic', 'safe', 'risky', 'breaking'] as const;

/** See {@link SEVERITIES}. */
export type Severity = (typeof SEVERITIES)[number];

/** One difference within a tool, prompt, resource or credential. */
export interface Delta {
  severity: Severity;
  /** A dotted path, such as `listing.inputSchema.properties.id`. Empty for the whole. */
  field: string;
  description: string;
  before?: unknown;
  after?: unknown;
}

/** A field's path and its two values. `undefined` stands for absent. */
export interface Pair<Value = unknown> {
  field: string;
  before: Value | undefined;
  after: Value | undefined;
}

/** Judges a field whose two values differ. */
export type Rule = (pair: Pair) => Delta[];

const MAX_SHOWN_CHARS = 80;

export function toList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** An object's own fields, so that one named `constructor` is a field like any other. */
export function toFields(value: unknown): Map<string, unknown> {
  return new Map(isRecord(value) ? Object.entries(value).filter(([, item]) => item !== undefined) : []);
}

/** The same JSON value with the keys of every object in order. */
export function sortKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sortKeys);
  if (!isRecord(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, sortKeys(value[key])]));
}

function toText(value: unknown): string {
  return JSON.stringify(sortKeys(value)) ?? 'none';
}

export function isSame(before: unknown, after: unknown): boolean {
  if (Array.isArray(before) && Array.isArray(after)) {
    return before.length === after.length && before.every((item, index) => isSame(item, after[index]));
  }
  if (!isRecord(before) || !isRecord(after)) return before === after;
  const [old, now] = [toFields(before), toFields(after)];
  return old.size === now.size && [...old].every(([key, value]) => isSame(value, now.get(key)));
}

export function show(value: unknown): string {
  const text = toText(value);
  return text.length > MAX_SHOWN_CHARS ? `${text.slice(0, MAX_SHOWN_CHARS).toWellFormed()}…` : text;
}

export function delta(pair: Pair, severity: Severity, description: string): Delta[] {
  return [{ severity, description, ...pair }];
}

/** Every field of two objects, in order. */
export function pairFields({ field, before, after }: Pair): (Pair & { key: string })[] {
  const [old, now] = [toFields(before), toFields(after)];
  return [...new Set([...old.keys(), ...now.keys()])]
    .sort()
    .map((key) => ({ key, field: field ? `${field}.${key}` : key, before: old.get(key), after: now.get(key) }));
}

export function differing(whole: Pair): (Pair & { key: string })[] {
  return pairFields(whole).filter((pair) => !isSame(pair.before, pair.after));
}

/** What only one of two lists holds. */
export function compareMembers({ before, after }: Pair): { gained: unknown[]; lost: unknown[] } {
  const without = (items: unknown, others: unknown): unknown[] => {
    const known = new Set(toList(others).map(toText));
    return toList(items).filter((item) => !known.has(toText(item)));
  };
  return { gained: without(after, before), lost: without(before, after) };
}

/** Any change of the value is of this class. */
export function always(severity: Severity, label: string): Rule {
  return (pair) => {
    const { before, after } = pair;
    if (before === undefined) return delta(pair, severity, `${label} added: ${show(after)}`);
    if (after === undefined) return delta(pair, severity, `${label} removed: ${show(before)}`);
    const [old, now] = [show(before), show(after)];
    return delta(pair, severity, old === now ? `${label} changed` : `${label} changed from ${old} to ${now}`);
  };
}

/** A list whose order has no meaning. */
export function members(label: string, classes: { gained: Severity; lost: Severity }): Rule {
  return (pair) => {
    const { gained, lost } = compareMembers(pair);
    return [
      ...(gained.length > 0 ? delta(pair, classes.gained, `${label} added: ${gained.map(show).join(', ')}`) : []),
      ...(lost.length > 0 ? delta(pair, classes.lost, `${label} removed: ${lost.map(show).join(', ')}`) : []),
    ];
  };
}

/** Applies each field's rule. One without a rule is risky. */
export function compareFields(whole: Pair, rules: Record<string, Rule>): Delta[] {
  return differing(whole).flatMap(({ key, ...pair }) => {
    const rule = Object.hasOwn(rules, key) ? rules[key] : undefined;
    return (rule ?? always('risky', show(key)))(pair);
  });
}
