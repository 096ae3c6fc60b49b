// `HostServices.query` where a connector serves itself on Node. A call keeps one connection per database, and no
// transaction or session setting outlives the call.
import type { Pool, PoolClient, QueryConfig } from 'pg';
import type { HostServices } from '../contracts/connector.ts';
import { jsonTypes } from '../contracts/postgres.ts';

const TIMEOUT_MS = 30_000;

/** The statements of one call. */
export interface DatabaseSession extends Pick<HostServices, 'query'> {
  /** Rolls back what is still open, and returns the connections. Never rejects. */
  end(): Promise<void>;
}

export interface Databases {
  session(secret: (name: string) => string | undefined): DatabaseSession;
}

async function openPool(connectionString: string): Promise<Pool> {
  const { default: pg } = await import('pg');
  const pool = new pg.Pool({
    connectionString,
    types: jsonTypes(pg.types),
    connectionTimeoutMillis: TIMEOUT_MS,
    statement_timeout: TIMEOUT_MS,
    allowExitOnIdle: true,
  });
  // Unheard, a lost connection would end the process. The statement that needs it fails by itself.
  return pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
}

async function release(connecting: Promise<PoolClient>): Promise<void> {
  const client = await connecting;
  // This fails inside a transaction. Closing the connection then rolls that back.
  await client.query('DISCARD ALL').then(
    () => client.release(),
    () => client.release(true),
  );
}

/** Pools by connection string, each opened on first use. Idle ones do not keep the process alive. */
export function openDatabases(): Databases {
  const pools = new Map<string, Promise<Pool>>();

  async function connect(url: string): Promise<PoolClient> {
    const pool = pools.get(url) ?? openPool(url);
    pools.set(url, pool);
    return (await pool).connect();
  }

  return {
    session(secret) {
      const clients = new Map<string, Promise<PoolClient>>();
      let ended = false;
      return {
        async query({ credential, sql, params }) {
          const url = secret(credential);
          if (!url) throw new Error(`The credential ${credential} is not set.`);
          if (ended) throw new Error('The call has ended, so it can run no more statements.');
          const client = clients.get(url) ?? connect(url);
          clients.set(url, client);
          // The extended protocol takes one statement at a time, with or without parameters.
          const statement: QueryConfig & { queryMode: string } = { text: sql, values: params, queryMode: 'extended' };
          const { rows, rowCount } = await (await client).query(statement);
          return { rows, rowCount: rowCount ?? 0 };
        },
        async end() {
          ended = true;
          await Promise.allSettled([...clients.values()].map(release));
          clients.clear();
        },
      };
    },
  };
}
