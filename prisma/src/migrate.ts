import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Fault } from '@fusegate/sdk/contracts';
import { DatabaseError, type Pool, type PoolClient } from 'pg';

interface Migration {
  name: string;
  sql: string;
}

const MIGRATION_TIMEOUT_MS = 600_000;
/** The advisory lock that `prisma migrate` takes, so that the two exclude each other. */
const LOCK_KEY = 72_707_369;

const BEGIN = `
  BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL statement_timeout = ${MIGRATION_TIMEOUT_MS};
  SET LOCAL search_path = public;
  SELECT pg_advisory_xact_lock(${LOCK_KEY});
  CREATE TABLE IF NOT EXISTS _prisma_migrations (
    id varchar(36) PRIMARY KEY,
    checksum varchar(64) NOT NULL,
    finished_at timestamptz,
    migration_name varchar(255) NOT NULL,
    logs text,
    rolled_back_at timestamptz,
    started_at timestamptz NOT NULL DEFAULT now(),
    applied_steps_count integer NOT NULL DEFAULT 0
  )`;

/** Applies what is missing, all or nothing. Migrations of a later release are left alone, for rolling upgrades. */
export async function migrate(pool: Pool, distDir: string): Promise<void> {
  const migrations: Migration[] = JSON.parse(await readFile(join(distDir, 'prisma/migrations.json'), 'utf8'));
  const client = await pool.connect();
  try {
    await runScript(client, BEGIN);
    for (const migration of migrations) await applyOnce(client, migration);
    await client.query('COMMIT');
  } catch (cause) {
    if (!(cause instanceof DatabaseError)) throw cause;
    throw new Fault('bad_setting', `Cannot migrate the database: ${cause.message}.`, { cause });
  } finally {
    // The pool drops a connection that is still in a transaction, which rolls it back.
    client.release();
  }
}

async function applyOnce(client: PoolClient, { name, sql }: Migration): Promise<void> {
  const checksum = hash('sha256', sql);
  const { rows } = await client.query<{ checksum: string }>(
    'SELECT checksum FROM _prisma_migrations WHERE migration_name = $1 AND finished_at IS NOT NULL',
    [name],
  );
  if (rows[0]?.checksum === checksum) return;
  if (rows[0]) {
    throw new Fault('bad_setting', `The database was made by another text of migration ${name} than this build has.`);
  }
  await runScript(client, sql);
  await client.query(
    `INSERT INTO _prisma_migrations (id, checksum, migration_name, finished_at, applied_steps_count)
     VALUES (gen_random_uuid(), $1, $2, clock_timestamp(), 1)`,
    [checksum, name],
  );
}

async function runScript(client: PoolClient, text: string): Promise<void> {
  const query = { text, query_timeout: MIGRATION_TIMEOUT_MS };
  await client.query(query);
}
