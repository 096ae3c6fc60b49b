// Create, read, update, delete and list. Every statement is confined to the rows of `ctx.tenantId`, and no write
// commits with a foreign key that points at a row of another tenant.
import { ToolError } from '../response/tool-error.ts';
import { unsendable } from '../rest/styles.ts';
import { isSecret, type SecretNames } from '../rest/secret-names.ts';
import { requireTenant, type CallContext } from '../rest/tenant.ts';
import { readCursor, writeCursor } from './cursor.ts';
import { database } from './database.ts';
import { explain, missingParent } from './errors.ts';
import type { RelationSpec, TableSpec } from './schema.ts';
import { columnName, parentOf, quote, Statement, tableName, type Row, type Tables } from './statement.ts';
import { fromColumn, generateValue } from './values.ts';

const DEFAULT_PAGE_SIZE = 25;
export const MAX_PAGE_SIZE = 100;

/** The handlers of one table. A row is named by the fields of its key, less the tenant's. */
export interface Table {
  /** A page in key order. Besides `limit` and `cursor`, each input is a value that a field must have. */
  list(this: void, input: object, ctx: CallContext): Promise<{ items: Row[]; nextCursor: string | null }>;
  get(this: void, key: object, ctx: CallContext): Promise<Row>;
  create(this: void, values: object, ctx: CallContext): Promise<Row>;
  /** Takes the key together with the values to change. */
  update(this: void, input: object, ctx: CallContext): Promise<Row>;
  /** Gives the row as it was. */
  delete(this: void, key: object, ctx: CallContext): Promise<Row>;
}

interface Write {
  sql: string;
  statement: Statement;
  values: Row;
  /** The relations that it may point elsewhere. */
  checked: RelationSpec[];
}

function compileTable(
  model: string,
  table: TableSpec,
  { tables, names }: { tables: Tables; names: SecretNames },
): Table {
  const tenantField = table.tenant && 'field' in table.tenant ? table.tenant.field : undefined;
  const key = table.key.filter((field) => field !== tenantField);
  const columns = Object.entries(table.columns);
  const visible = columns.filter(([, column]) => !column.hidden);
  const target = `${tableName(table)} AS t0`;
  // A list of enums is read as text, as the driver cannot split an array of a type that it does not know.
  const selected = visible
    .map(([field, { type, list }]) => {
      const cast = type === 'enum' && list ? '::text[]' : '';
      return `t0.${columnName(table, field)}${cast} AS ${quote(field)}`;
    })
    .join(', ');
  const ownedRelations = Object.values(table.relations ?? {}).filter((relation) => parentOf(tables, relation).tenant);

  const begin = (ctx: CallContext): Statement => new Statement(tables, table, ctx);
  const decode = (row: Row): Row =>
    Object.fromEntries(
      visible.map(([field, column]) => [field, fromColumn(column, row[field], (name) => isSecret(name, names))]),
    );

  function pickKey(values: object): Row {
    const input = given(values);
    // A missing part would widen the statement to more rows than one.
    const missing = key.find((field) => input[field] === undefined || input[field] === null);
    if (missing !== undefined) throw unsendable(missing, 'is needed to name the record.');
    return Object.fromEntries(key.map((field) => [field, input[field]]));
  }

  function given(input: object): Row {
    const entries = Object.entries(input).filter(([, value]) => value !== undefined);
    if (entries.some(([field]) => field === tenantField)) throw unsendable(tenantField ?? '', 'is set by the server.');
    return Object.fromEntries(entries);
  }

  async function run(ctx: CallContext, sql: string, { params }: Statement): Promise<Row[]> {
    try {
      return (await database(ctx).query(sql, params)).rows;
    } catch (error) {
      throw explain(error, { deleting: sql.startsWith('DELETE') });
    }
  }

  function found([row]: Row[]): Row {
    if (row) return row;
    throw new ToolError('NOT_FOUND', `There is no such ${model}.`).suggest('List the records to find a valid id.');
  }

  /** "Already exists" would tell of a row under another tenant's parent, so a parent that is not the caller's comes first. */
  async function requireParents(ctx: CallContext, values: Row): Promise<void> {
    for (const relation of ownedRelations) {
      const key = relation.references.map((field, index) => [field, values[relation.fields[index] ?? '']]);
      if (key.some(([, value]) => value === undefined || value === null)) continue;
      const parent = parentOf(tables, relation);
      const statement = new Statement(tables, parent, ctx);
      const sql = `SELECT 1 FROM ${tableName(parent)} AS t0 WHERE ${statement.where(Object.fromEntries(key))}`;
      if ((await run(ctx, sql, statement)).length === 0) throw missingParent();
    }
  }

  /** The foreign keys are judged as written, so that a database's default or half of a compound key is judged too. */
  async function write(ctx: CallContext, { sql, statement, values, checked }: Write): Promise<Row> {
    if (checked.length === 0) return decode(found(await run(ctx, `${sql} RETURNING ${selected}`, statement)));
    const allowed = checked.map((relation) => statement.pointsHome(relation)).join(' AND ');
    try {
      return await database(ctx).transaction(async () => {
        const row = found(await run(ctx, `${sql} RETURNING ${selected}, ${allowed} AS "?allowed"`, statement));
        if (row['?allowed'] !== true) throw missingParent();
        return decode(row);
      });
    } catch (error) {
      if (error instanceof ToolError && error.code === 'ALREADY_EXISTS') await requireParents(ctx, values);
      throw error;
    }
  }

  function generated(updating: boolean): Row {
    return Object.fromEntries(
      columns.flatMap(([field, { generate }]) =>
        generate && (!updating || generate === 'updatedAt') ? [[field, generateValue(generate)]] : [],
      ),
    );
  }

  return {
    async list(input, ctx) {
      const { limit = DEFAULT_PAGE_SIZE, cursor, ...filter } = given(input);
      if (typeof limit !== 'number' || !Number.isInteger(limit) || limit < 1 || limit > MAX_PAGE_SIZE) {
        throw unsendable('limit', `must be a whole number from 1 to ${MAX_PAGE_SIZE}.`);
      }
      const statement = begin(ctx);
      const order = (key.length > 0 ? key : table.key).map((field) => `t0.${columnName(table, field)}`).join(', ');
      let where = statement.where(filter);
      if (cursor !== undefined && cursor !== null && key.length > 0) {
        const last = readCursor(cursor, key.length);
        where += ` AND (${order}) > (${key.map((field, index) => statement.bind(field, last[index])).join(', ')})`;
      }
      const sql = `SELECT ${selected} FROM ${target} WHERE ${where} ORDER BY ${order} LIMIT ${limit + 1}`;
      const rows = await run(ctx, sql, statement);
      const items = rows.slice(0, limit).map(decode);
      return { items, nextCursor: rows.length > limit ? writeCursor(key.map((field) => items.at(-1)?.[field])) : null };
    },

    async get(input, ctx) {
      const statement = begin(ctx);
      const sql = `SELECT ${selected} FROM ${target} WHERE ${statement.where(pickKey(input))}`;
      return decode(found(await run(ctx, sql, statement)));
    },

    async create(input, ctx) {
      const statement = begin(ctx);
      const tenant = tenantField === undefined ? {} : { [tenantField]: requireTenant(ctx) };
      const values = Object.entries({ ...generated(false), ...given(input), ...tenant });
      const listed = values.map(([field]) => columnName(table, field)).join(', ');
      const bound = values.map(([field, value]) => statement.bind(field, value)).join(', ');
      const sql = `INSERT INTO ${target} ${values.length > 0 ? `(${listed}) VALUES (${bound})` : 'DEFAULT VALUES'}`;
      return await write(ctx, { sql, statement, values: { ...input, ...tenant }, checked: ownedRelations });
    },

    async update(input, ctx) {
      const statement = begin(ctx);
      const changes = Object.entries(given(input)).filter(([field]) => !key.includes(field));
      if (changes.length === 0) throw unsendable(model, 'was given no field to change.');
      const values = { ...generated(true), ...Object.fromEntries(changes) };
      const set = Object.entries(values).map(
        ([field, value]) => `${columnName(table, field)} = ${statement.bind(field, value)}`,
      );
      const sql = `UPDATE ${target} SET ${set.join(', ')} WHERE ${statement.where(pickKey(input))}`;
      const checked = ownedRelations.filter(({ fields }) => fields.some((field) => Object.hasOwn(values, field)));
      return await write(ctx, { sql, statement, values: given(input), checked });
    },

    async delete(input, ctx) {
      const statement = begin(ctx);
      const sql = `DELETE FROM ${target} WHERE ${statement.where(pickKey(input))} RETURNING ${selected}`;
      return decode(found(await run(ctx, sql, statement)));
    },
  };
}

/** Describes tables of the database in `DATABASE_URL`, and gives handlers for each. Prisma connectors are built on it. */
export function defineTables<Name extends string>(
  tables: Record<Name, TableSpec>,
  names: SecretNames = {},
): Record<Name, Table> {
  const specs: Tables = tables;
  const entries = Object.entries(specs).map(([model, table]) => [
    model,
    compileTable(model, table, { tables: specs, names }),
  ]);
  return Object.fromEntries(entries);
}
