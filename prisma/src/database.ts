// `asTenant`, `asTenantInSql` and `appendOutbox` reach one tenant's rows only, whatever role the connection has, and resolve once
// the commit is on disk. Whether the caller may act for that tenant is the caller's to decide.
import { Fault } from '@fusegate/sdk/contracts';
import type { Pool } from 'pg';
import { type Prisma, PrismaClient } from '../generated/client.ts';
import { StrictAdapter } from './adapter.ts';
import { openEmbedded } from './embedded/open.ts';
import { migrate } from './migrate.ts';
import { CONNECTION_WAIT_MS, STATEMENT_TIMEOUT_MS } from './pool.ts';
import { openPostgres } from './postgres.ts';
import { inSqlTransaction, type SqlTx } from './sql-transaction.ts';

export type Tx = Prisma.TransactionClient;

export interface Database {
  /**
   * One transaction under row-level security for this tenant. Inside `work` use only `tx`: embedded mode has one
   * connection, so anything else would wait for this very transaction.
   */
  asTenant<T>(tenantId: string, work: (tx: Tx) => Promise<T>): Promise<T>;
  /** The same with raw statements only, for the sealer. */
  asTenantInSql<T>(tenantId: string, work: (tx: SqlTx) => Promise<T>): Promise<T>;
  /** Commits one outbox row under the same row-level security, in one round trip. */
  appendOutbox(tenantId: string, events: string): Promise<void>;
  /** The owner's client, outside row-level security: global tables, and finding which tenant an id belongs to. */
  unscoped: PrismaClient;
  ping(): Promise<void>;
  close(): Promise<void>;
}

export interface DatabaseOptions {
  /** The root `dist/` folder. */
  distDir: string;
  source: { url: string } | { dataDir: string };
  /** Told of failures that no caller is waiting on: a lost idle connection, the embedded thread, its upkeep. */
  onError: (error: Error) => void;
}

function forTenant<Client extends SqlTx, T>(tenantId: string, work: (tx: Client) => Promise<T>): typeof work {
  return async (tx) => {
    await tx.$executeRaw`SELECT public.enter_tenant(${tenantId}::uuid)`;
    return work(tx);
  };
}

/** Connects and migrates. What the operator must put right is thrown as a one-line `bad_setting`. */
export async function openDatabase({ distDir, source, onError }: DatabaseOptions): Promise<Database> {
  const store =
    'url' in source
      ? await openPostgres(source.url, onError)
      : await openEmbedded({ distDir, dataDir: source.dataDir, onError });
  const { pool } = store;
  try {
    await migrate(pool, distDir);
    await requireRowSecurity(pool);
  } catch (error) {
    await store.close();
    throw error;
  }

  const unscoped = new PrismaClient({
    adapter: new StrictAdapter(pool),
    errorFormat: 'minimal',
    // The pool gives up first, so that no transaction begins after its caller has left.
    transactionOptions: { maxWait: CONNECTION_WAIT_MS + STATEMENT_TIMEOUT_MS, timeout: STATEMENT_TIMEOUT_MS },
  });
  let closing: Promise<void> | undefined;

  return {
    unscoped,
    asTenant: (tenantId, work) => unscoped.$transaction(forTenant(tenantId, work)),
    asTenantInSql: (tenantId, work) => inSqlTransaction(pool, forTenant(tenantId, work)),
    async appendOutbox(tenantId, events) {
      await pool.query({ name: 'append', text: 'SELECT public.append_outbox($1, $2)', values: [tenantId, events] });
    },
    async ping() {
      await pool.query('SELECT 1');
    },
    close: () => (closing ??= unscoped.$disconnect().finally(() => store.close())),
  };
}

/** Roles live outside the database and can change after a migration, so every start checks the tenant role. */
async function requireRowSecurity(pool: Pool): Promise<void> {
  const { rows } = await pool
    .query<{ active: boolean; role: string }>(
      `SELECT row_security_active('public.tenants') AS active, public.tenant_role() AS role
       FROM public.enter_tenant(gen_random_uuid())`,
    )
    .catch((cause: Error) => {
      throw new Fault('bad_setting', `The user in DATABASE_URL cannot take the tenant role: ${cause.message}.`, {
        cause,
      });
    });
  if (!rows[0]?.active) {
    throw new Fault(
      'bad_setting',
      `Row-level security does not bind the role ${rows[0]?.role}. It must own no table, and be NOSUPERUSER NOBYPASSRLS.`,
    );
  }
}
