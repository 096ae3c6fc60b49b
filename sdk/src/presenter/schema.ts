// The egress boundary. A compiled schema builds a new value out of the declared fields, so an undeclared or hidden key
// has no way through. Each value is read once, and what was checked is what is kept.
import type { Model } from '../model/define-model.ts';
import { Field, type FieldType } from '../model/field.ts';
import { dropHidden, markedIn } from '../model/hidden.ts';
import { describeField } from '../model/json-schema.ts';
import { isRecord } from '../values.ts';
import { mismatch, readList, rethrowAt, warnWhenEmptied, type Reader } from './reader.ts';
import { compileStandardSchema, isStandardSchema, outlineOf, type StandardSchema } from './standard-schema.ts';

/** Fields by name, each from a Model or a schema library. */
export type Shape = Readonly<Record<string, Field | StandardSchema>>;

/** Whatever a Presenter's `.schema` takes. */
export type SchemaSource = Model<unknown> | StandardSchema | Shape;

export interface CompiledSchema {
  read: Reader;
  /** A rule for each visible field that has a label. */
  rules: string[];
  /** Every name that is hidden anywhere in the schema. */
  hidden: Set<string>;
  /** What leaves, in JSON Schema. Absent when there is no schema. */
  outline?: Record<string, unknown>;
}

interface Scope {
  presenter: string;
  lenient: boolean;
  path: string[];
  /** The names hidden from this depth down. */
  hidden: ReadonlySet<string>;
  found: Omit<CompiledSchema, 'read' | 'outline'>;
}

export function compileSchema(presenter: string, source: SchemaSource, lenient: boolean): CompiledSchema {
  const found = { rules: [], hidden: new Set<string>() };
  const scope = { presenter, lenient, path: [], hidden: new Set<string>(), found };
  if (isStandardSchema(source)) return { read: compileMember(source, scope), outline: outline(source), ...found };
  const shape = isModel(source) ? source.schema : source;
  return { read: compileShape(shape, scope), outline: outlineShape(shape, []), ...found };
}

function outlineShape(shape: Shape, hiddenAbove: string[]): Record<string, unknown> {
  const hidden = [...hiddenAbove, ...markedIn(shape, 'hidden')];
  const properties = Object.entries(shape)
    .filter(([key]) => !hidden.includes(key))
    .map(([key, member]) => [
      key,
      member instanceof Field ? describeField(member.type, (inner) => outlineShape(inner, hidden)) : outline(member),
    ]);
  return { type: 'object', properties: Object.fromEntries(properties) };
}

function outline(schema: StandardSchema): Record<string, unknown> {
  const isNote = (key: string, value: unknown): boolean =>
    typeof value === 'string' && ['description', '$schema'].includes(key);
  return JSON.parse(
    JSON.stringify(outlineOf(schema), (key, value: unknown) => (isNote(key, value) ? undefined : value)),
  );
}

function isModel(source: Model<unknown> | Shape): source is Model<unknown> {
  return typeof source.name === 'string';
}

function describePlace({ presenter, path }: Scope): string {
  return `Presenter "${presenter}"${path.length > 0 ? `, field "${path.join('.')}"` : ''}`;
}

function compileShape(shape: Shape, scope: Scope): Reader {
  const hidden = new Set([...scope.hidden, ...markedIn(shape, 'hidden')]);
  for (const name of hidden) scope.found.hidden.add(name);
  const members = Object.entries(shape)
    .filter(([key]) => !hidden.has(key) && key !== '__proto__')
    .map(([key, member]) => ({
      key,
      isBuiltIn: key in Object.prototype,
      read: compileMember(member, { ...scope, hidden, path: [...scope.path, key] }),
    }));
  const warn = warnWhenEmptied(describePlace(scope));

  return (value) => {
    if (!isRecord(value)) return mismatch('an object', value);
    const kept: Record<string, unknown> = {};
    let empty = true;
    for (const { key, isBuiltIn, read } of members) {
      let field: unknown;
      try {
        // Rows may have getters on their prototype, but the `constructor` that every object inherits is no field.
        field = read(isBuiltIn && !Object.hasOwn(value, key) ? undefined : value[key]);
      } catch (error) {
        rethrowAt(key, error);
      }
      if (field === undefined) continue;
      kept[key] = field;
      empty = false;
    }
    if (empty) warn(value);
    return kept;
  };
}

function compileMember(member: unknown, scope: Scope): Reader {
  const addRule = (path: string[], label: string | undefined): void => {
    if (!label || path.some((key) => scope.hidden.has(key))) return;
    const field = [...scope.path, ...path].join('.');
    if (field) scope.found.rules.push(`${field}: ${label}`);
  };
  if (member instanceof Field) {
    addRule([], member.options.label);
    return compileField(member.type, scope);
  }
  if (!isStandardSchema(member)) {
    throw new TypeError(
      `${describePlace(scope)}: expected a field such as m.string(), or a zod schema (3.24 or later).`,
    );
  }
  const read = compileStandardSchema(member, describePlace(scope), addRule);
  return (value) => dropHidden(read(value), scope.hidden);
}

function compileField(type: FieldType, scope: Scope): Reader {
  if (scope.lenient && !('shape' in type) && type.kind !== 'json') return readScalar;
  switch (type.kind) {
    case 'string':
    case 'text':
    case 'uuid':
      return readString;
    case 'date':
    case 'timestamp':
      return (value) => (value instanceof Date ? value.toJSON() : readString(value));
    case 'number':
      return (value) => (Number.isFinite(value) || isAbsent(value) ? value : mismatch('a finite number', value));
    case 'id':
      return (value) => (Number.isFinite(value) ? value : mismatch('a finite number', value));
    case 'boolean':
      return (value) => (typeof value === 'boolean' || value === undefined ? value : mismatch('a boolean', value));
    case 'json':
      return (value) => dropHidden(value, scope.hidden);
    case 'enum': {
      const allowed = new Set<unknown>([...type.values, null, undefined]);
      return (value) => (allowed.has(value) ? value : mismatch(`one of ${type.values.join(', ')}`, value));
    }
    case 'object': {
      const read = compileShape(type.shape, scope);
      return (value) => (isAbsent(value) ? value : read(value));
    }
    case 'list': {
      const read = compileShape(type.shape, scope);
      return (value) => {
        if (Array.isArray(value)) return readList(value, read);
        return value === undefined || (value === null && scope.lenient) ? value : mismatch('an array', value);
      };
    }
  }
}

function readScalar(value: unknown): unknown {
  if (value instanceof Date) return value.toJSON();
  const isScalar = typeof value === 'string' || typeof value === 'boolean' || typeof value === 'number';
  return isScalar || isAbsent(value) ? value : mismatch('a string, number or boolean', value);
}

function readString(value: unknown): unknown {
  return typeof value === 'string' || isAbsent(value) ? value : mismatch('a string', value);
}

function isAbsent(value: unknown): boolean {
  return value === undefined || value === null;
}
