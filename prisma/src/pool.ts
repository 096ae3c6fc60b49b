import { Pool, type PoolConfig } from 'pg';

/** How long a caller waits for a free connection, or for a new one. */
export const CONNECTION_WAIT_MS = 15_000;
/** How long a statement may take, and a transaction too. */
export const STATEMENT_TIMEOUT_MS = 30_000;

/** For a backup or a restore: one connection, whose work takes as long as the data is large. */
export const ALONE: PoolConfig = { max: 1, idleTimeoutMillis: 0, query_timeout: 0 };

/** PostgreSQL or PGlite, behind the same kind of pool. */
export interface Store {
  pool: Pool;
  close(): Promise<void>;
}

export function createPool(config: PoolConfig, onError: (error: Error) => void): Pool {
  const pool = new Pool({
    connectionTimeoutMillis: CONNECTION_WAIT_MS,
    query_timeout: STATEMENT_TIMEOUT_MS,
    ...config,
  });
  // The pool hangs the client on the error, and with it the password. Only the message may reach a log.
  pool.on('error', (error) => onError(new Error(`Lost an idle database connection: ${error.message}`)));
  // A client in use reports a lost connection to its query, and also as an event that would end the process.
  pool.on('connect', (client) => client.on('error', () => {}));
  // After a ROLLBACK that timed out, the next caller would inherit a tenant's transaction, and never commit.
  pool.on('release', (_error, client) => {
    if (client.getTransactionStatus() !== 'I') void client.end();
  });
  return pool;
}
