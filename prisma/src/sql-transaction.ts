import type { Pool, QueryResult } from 'pg';
import { Prisma } from '../generated/client.ts';

/** The raw half of a Prisma transaction. Statements cast what they select, since the two read a `bigint` differently. */
export interface SqlTx {
  $queryRaw<Rows>(strings: TemplateStringsArray, ...values: unknown[]): Promise<Rows>;
  $executeRaw(strings: TemplateStringsArray, ...values: unknown[]): Promise<unknown>;
}

/** A transaction on `pg` itself, for megabytes of text that Prisma would copy several times over. */
export async function inSqlTransaction<T>(pool: Pool, work: (tx: SqlTx) => Promise<T>): Promise<T> {
  const client = await pool.connect();
  let hasEnded = false;
  async function run(strings: TemplateStringsArray, ...parameters: unknown[]): Promise<QueryResult> {
    // By now the connection may be in another tenant's transaction.
    if (hasEnded) throw new Error('The transaction has ended.');
    const { text, values } = Prisma.sql(strings, ...parameters);
    return client.query(text, values);
  }
  // The caller states what its statement selects.
  const $queryRaw = (async (...statement) => (await run(...statement)).rows) as SqlTx['$queryRaw'];
  try {
    await client.query('BEGIN');
    const result = await work({ $queryRaw, $executeRaw: run });
    hasEnded = true;
    // After a failure that `work` swallowed, PostgreSQL answers COMMIT by rolling back.
    if ((await client.query('COMMIT')).command !== 'COMMIT') throw new Error('The transaction was rolled back.');
    return result;
  } catch (error) {
    hasEnded = true;
    // The pool closes a connection that is still in a transaction.
    await client.query('ROLLBACK').catch(() => {});
    throw error;
  } finally {
    client.release();
  }
}
