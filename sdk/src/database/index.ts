export { database, type Database, type QueryResult } from './database.ts';
export type { ColumnSpec, TableSpec } from './schema.ts';
export { defineTables, type Table } from './table.ts';
