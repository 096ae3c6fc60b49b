import { requireCredential } from '../server/credentials.ts';
import { channelOf, type BaseContext } from '../tool/context.ts';

/** Values are JSON: `bigint` and `numeric` are strings, timestamps ISO 8601, and `bytea` base64. */
export interface QueryResult<Row = Record<string, unknown>> {
  rows: Row[];
  rowCount: number;
}

/** One call's connection to a PostgreSQL. */
export interface Database {
  /** Runs one statement, whose `$1`, `$2` and so on stand for `params`. */
  query<Row = Record<string, unknown>>(sql: string, params?: unknown[]): Promise<QueryResult<Row>>;
  /** Commits the statements that `work` runs, or rolls them back if it throws. Transactions do not nest. */
  transaction<Result>(work: () => Promise<Result>): Promise<Result>;
}

/** The PostgreSQL whose connection string is in this credential. The host keeps the pool, wherever the connector runs. */
export function database(ctx: Pick<BaseContext, 'mcp'>, credential = 'DATABASE_URL'): Database {
  async function query<Row>(sql: string, params: unknown[] = []): Promise<QueryResult<Row>> {
    requireCredential(credential);
    // `Row` is the caller's own statement of what its SQL selects.
    return (await channelOf(ctx).ask('query', { credential, sql, params })) as QueryResult<Row>;
  }

  return {
    query,
    async transaction(work) {
      await query('BEGIN');
      try {
        const result = await work();
        // After a failed statement whose error `work` caught, COMMIT would roll back and report success. This fails.
        await query('SELECT');
        await query('COMMIT');
        return result;
      } catch (error) {
        // The first error says more, and the host rolls back in any case when the call ends.
        await query('ROLLBACK').catch(() => {});
        throw error;
      }
    },
  };
}
