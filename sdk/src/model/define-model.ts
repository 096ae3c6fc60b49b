import { Field, type Fields, type FieldType } from './field.ts';
import { mark } from './hidden.ts';

declare const ROW: unique symbol;

/** A Model's fields, typed with the row that they describe. */
export type ModelSchema<Row> = Fields & { readonly [ROW]?: Row };

/** What some data means, and how much of it may leave the connector. */
export interface Model<Row = Record<string, unknown>> {
  readonly name: string;
  readonly schema: ModelSchema<Row>;
  readonly fields: Fields;
  readonly hidden: readonly string[];
  readonly guarded: readonly string[];
  /** The fillable fields of each profile, less the guarded ones. */
  readonly input: Readonly<Record<string, readonly string[]>>;
  readonly defaults: Readonly<Record<string, unknown>>;
  /** Renames keys to their aliases and leaves out those that are `undefined`. */
  toApi(data: Record<string, unknown>): Record<string, unknown>;
}

type ScalarKind = Exclude<FieldType['kind'], 'enum' | 'object' | 'list'>;

/** The `m` of {@link defineModel}. Each label reaches the agent as a rule. `json` declares a whole value of any form. */
export interface ModelBuilder extends Record<ScalarKind, (label?: string) => Field> {
  enum(label: string, values: readonly string[]): Field;
  object(label: string, shape: Fields): Field;
  /** An array of objects. */
  list(label: string, shape: Fields): Field;
  /** Declares fields. Nothing undeclared reaches the agent. */
  casts(fields: Fields): void;
  /** Keys that never reach the agent, at any depth, whether they are cast or not. */
  hidden(names: readonly string[]): void;
  /** Fields that no input profile includes, at any depth. */
  guarded(names: readonly string[]): void;
  /** Input profiles, such as `create`, `update` and `filter`. */
  fillable(profiles: Record<string, readonly string[]>): void;
  /** Casts `created_at` and `updated_at`. */
  timestamps(): void;
}

/** Defines a Model. `Row` types what a Presenter's callbacks receive. */
export function defineModel<Row = Record<string, unknown>>(
  name: string,
  define: (m: ModelBuilder) => void,
): Model<Row> {
  const casts: Record<string, Field> = {};
  const hidden: string[] = [];
  const guarded: string[] = [];
  const fillable: Record<string, readonly string[]> = {};
  const scalar = (kind: ScalarKind) => (label?: string) => new Field({ kind }, label);
  // Spreading a string would hide its letters and leave the field itself visible.
  const collect =
    (into: string[]) =>
    (names: readonly string[], ...more: string[]) => {
      into.push(...[names, more].flat());
    };

  define({
    string: scalar('string'),
    text: scalar('text'),
    uuid: scalar('uuid'),
    date: scalar('date'),
    timestamp: scalar('timestamp'),
    number: scalar('number'),
    id: scalar('id'),
    boolean: scalar('boolean'),
    json: scalar('json'),
    enum: (label, values) => new Field({ kind: 'enum', values }, label),
    object: (label, shape) => new Field({ kind: 'object', shape: { ...shape } }, label),
    list: (label, shape) => new Field({ kind: 'list', shape: { ...shape } }, label),
    casts: (fields) => void Object.assign(casts, fields),
    hidden: collect(hidden),
    guarded: collect(guarded),
    fillable: (profiles) => void Object.assign(fillable, profiles),
    timestamps() {
      casts.created_at ??= new Field({ kind: 'timestamp' });
      casts.updated_at ??= new Field({ kind: 'timestamp' });
    },
  });

  const options = new Map(Object.entries(casts).map(([key, field]) => [key, field.options]));
  // A backend's reply holds a field under its alias.
  const aliases = hidden.flatMap((key) => options.get(key)?.alias ?? []).filter((alias) => !options.has(alias));
  const fields = mark(mark(casts, 'hidden', [...hidden, ...aliases]), 'guarded', guarded);
  return {
    name,
    schema: fields,
    fields,
    hidden,
    guarded,
    input: Object.fromEntries(
      Object.entries(fillable).map(([profile, keys]) => [profile, keys.filter((key) => !guarded.includes(key))]),
    ),
    defaults: Object.fromEntries(
      [...options].filter(([, field]) => 'default' in field).map(([key, field]) => [key, field.default]),
    ),
    toApi: (data) =>
      Object.fromEntries(
        Object.entries(data)
          .filter(([, value]) => value !== undefined)
          .map(([key, value]) => [options.get(key)?.alias ?? key, value]),
      ),
  };
}
