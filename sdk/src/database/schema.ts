/** One column of a {@link TableSpec}. */
export interface ColumnSpec {
  /** The column's name, where it differs from the field's. */
  column?: string;
  /** Needed only for the types whose values are converted. */
  type?: 'json' | 'bytes' | 'timestamp' | 'enum';
  list?: boolean;
  /** An enum's labels in the database, by the name that the agent uses, where the two differ. */
  labels?: Record<string, string>;
  /** A default that the database does not supply itself. `updatedAt` is also renewed by each update. */
  generate?: 'uuid' | 'uuid7' | 'cuid' | 'cuid2' | 'ulid' | `nanoid${number}` | 'now' | 'updatedAt';
  /** It is never read. */
  hidden?: boolean;
}

/** A foreign key: these `fields` hold the `references` of a row of that `table`. */
export interface RelationSpec {
  table: string;
  fields: string[];
  references: string[];
}

/** One table of `defineTables`. */
export interface TableSpec {
  name: string;
  schema?: string;
  /** The fields that identify a row. */
  key: string[];
  columns: Record<string, ColumnSpec>;
  relations?: Record<string, RelationSpec>;
  /** Whose a row is: the tenant's that a field names, or its parent's in a relation. Without it, rows are everyone's. */
  tenant?: { field: string } | { through: string };
}
