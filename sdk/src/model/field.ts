/** What a field holds. */
export type FieldType =
  | { kind: 'string' | 'text' | 'uuid' | 'date' | 'timestamp' | 'number' | 'id' | 'boolean' | 'json' }
  | { kind: 'enum'; values: readonly string[] }
  | { kind: 'object' | 'list'; shape: Fields };

/** Fields by name. */
export type Fields = Readonly<Record<string, Field>>;

/** One field of a Model. */
export class Field {
  readonly type: FieldType;
  readonly options: { label?: string; default?: unknown; alias?: string; examples?: readonly unknown[] };

  constructor(type: FieldType, label?: string) {
    this.type = type;
    this.options = { label };
  }

  /** How to read this field. It reaches the agent as a rule, beside the data. */
  label(text: string): this {
    this.options.label = text;
    return this;
  }

  /** The field's entry in the Model's `defaults`. It is never filled into a result. */
  default(value: unknown): this {
    this.options.default = value;
    return this;
  }

  /** The backend's name for this field, which `toApi` applies. */
  alias(apiName: string): this {
    this.options.alias = apiName;
    return this;
  }

  /** Listed with the parameter that `fromModel` makes of this field. */
  examples(values: readonly unknown[]): this {
    this.options.examples = values;
    return this;
  }
}
