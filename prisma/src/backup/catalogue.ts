// What a backup holds is read from PostgreSQL's catalogue, so that no table can be forgotten.
import { escapeIdentifier, type PoolClient } from 'pg';

/** Some rows of one table, each value in PostgreSQL's text form. */
export interface Rows {
  table: string;
  columns: string[];
  values: (string | null)[][];
}

/** What a snapshot has beside its rows. */
export interface Contents {
  migrations: { name: string; checksum: string }[];
  /** The last value of each sequence that has given one. */
  sequences: Record<string, string>;
  rowCounts: Record<string, number>;
}

export interface Table {
  name: string;
  columns: string[];
}

export const LEDGER = '_prisma_migrations';

/** The text forms must not depend on the server's settings. */
export const SESSION_SETTINGS = `
  SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET search_path = public;
  SET client_encoding = 'UTF8'; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = postgres; SET TimeZone = 'UTC';
  SET bytea_output = hex; SET extra_float_digits = 3`;

/** With the ledger, and without what an extension has put there. */
export async function listTables(client: PoolClient): Promise<Table[]> {
  const { rows } = await client.query<Table>(`
    SELECT relname AS name, ARRAY(
      SELECT attname::text FROM pg_attribute
      WHERE attrelid = class.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum
    ) AS columns
    FROM pg_class class
    WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = class.tableoid AND objid = class.oid AND deptype = 'e')
    ORDER BY relname`);
  return rows;
}

export async function readLedger(client: PoolClient): Promise<Contents['migrations']> {
  const { rows } = await client.query<Contents['migrations'][number]>(
    `SELECT migration_name AS name, checksum FROM ${LEDGER} WHERE finished_at IS NOT NULL ORDER BY migration_name`,
  );
  return rows;
}

export function quoteAll(names: string[]): string {
  return names.map(escapeIdentifier).join(', ');
}
