// Builds SQL. Its text comes only from the tables' definitions, quoted; every value is a parameter.
import { requireTenant, type TenantContext } from '../rest/tenant.ts';
import type { ColumnSpec, RelationSpec, TableSpec } from './schema.ts';
import { toParameter } from './values.ts';

export type Row = Record<string, unknown>;
export type Tables = Readonly<Record<string, TableSpec>>;

export function quote(identifier: string): string {
  return `"${identifier.replaceAll('"', '""')}"`;
}

function find<Value>(kind: string, among: Readonly<Record<string, Value>> | undefined, name: string): Value {
  const found = among && Object.hasOwn(among, name) ? among[name] : undefined;
  if (!found) throw new TypeError(`There is no ${kind} "${name}".`);
  return found;
}

function columnOf(table: TableSpec, field: string): ColumnSpec {
  return find('field', table.columns, field);
}

export function columnName(table: TableSpec, field: string): string {
  return quote(columnOf(table, field).column ?? field);
}

export function tableName({ schema, name }: TableSpec): string {
  return schema === undefined ? quote(name) : `${quote(schema)}.${quote(name)}`;
}

export function parentOf(tables: Tables, relation: RelationSpec): TableSpec {
  return find('table', tables, relation.table);
}

/** The parameters of one statement, and the clauses that need them. The statement calls its own table `t0`. */
export class Statement {
  readonly params: unknown[] = [];
  private readonly tables: Tables;
  private readonly table: TableSpec;
  private readonly ctx: TenantContext;

  constructor(tables: Tables, table: TableSpec, ctx: TenantContext) {
    this.tables = tables;
    this.table = table;
    this.ctx = ctx;
  }

  bind(field: string, value: unknown): string {
    return `$${this.params.push(toParameter(field, columnOf(this.table, field), value))}`;
  }

  /** The caller's rows that have these values. */
  where(values: Row): string {
    const equal = Object.entries(values).map(
      ([field, value]) =>
        `t0.${columnName(this.table, field)} ${value === null ? 'IS NULL' : `= ${this.bind(field, value)}`}`,
    );
    return [this.owned(this.table, 0), ...equal].join(' AND ');
  }

  /** Whether the row points at nothing, or at a row of the caller's. */
  pointsHome(relation: RelationSpec): string {
    const unset = relation.fields.map((field) => `t0.${columnName(this.table, field)} IS NULL`);
    return `(${[...unset, this.parentOwned(this.table, relation, 0)].join(' OR ')})`;
  }

  private owned(table: TableSpec, depth: number): string {
    const { tenant } = table;
    if (!tenant) return 'TRUE';
    if ('through' in tenant) return this.parentOwned(table, find('relation', table.relations, tenant.through), depth);
    const value = toParameter(tenant.field, columnOf(table, tenant.field), requireTenant(this.ctx));
    return `t${depth}.${columnName(table, tenant.field)} = $${this.params.push(value)}`;
  }

  private parentOwned(table: TableSpec, relation: RelationSpec, depth: number): string {
    const parent = parentOf(this.tables, relation);
    const alias = `t${depth + 1}`;
    const own = relation.fields.map((field) => `t${depth}.${columnName(table, field)}`);
    const theirs = relation.references.map((field) => `${alias}.${columnName(parent, field)}`);
    const joined = `(${theirs.join(', ')}) = (${own.join(', ')})`;
    return `EXISTS (SELECT FROM ${tableName(parent)} ${alias} WHERE ${joined} AND ${this.owned(parent, depth + 1)})`;
  }
}
