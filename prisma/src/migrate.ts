import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Fault } from '@fusegate/sdk/contracts';
import { DatabaseError, type Pool, type PoolClient } from 'pg';

export interface Migration {
  name: string;
  sql: string;
}

const MIGRATION_TIMEOUT_MS = 600_000;
/** The advisory lock that `prisma migrate` takes, so that the two exclude each other. */
export const LOCK_KEY = 72_707_369;

const PREPARE = `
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

/** A schema's level is the number of migrations that made it. */
export interface SchemaLevels {
  level: number;
  /** The oldest level whose release may still run on it. */
  oldestLevel: number;
}

export async function readMigrations(distDir: string): Promise<Migration[]> {
  return JSON.parse(await readFile(join(distDir, 'prisma/migrations.json'), 'utf8'));
}

/** Only reads, and works on an empty database. */
export async function readSchemaLevels(client: Pool | PoolClient): Promise<SchemaLevels> {
  const select = async (text: string): Promise<number> => Number((await client.query(text)).rows[0].value);
  const hasLedger = await select(`SELECT to_regclass('public._prisma_migrations') IS NOT NULL AS value`);
  const hasOldest = await select(`SELECT to_regproc('public.oldest_schema_level') IS NOT NULL AS value`);
  return {
    level: hasLedger && (await select('SELECT count(finished_at) AS value FROM public._prisma_migrations')),
    oldestLevel: hasOldest && (await select('SELECT public.oldest_schema_level() AS value')),
  };
}

export function requireRecentRelease({ level, oldestLevel }: SchemaLevels, ownLevel: number): void {
  if (ownLevel >= oldestLevel) return;
  throw new Fault(
    'bad_setting',
    `This release is too old for the database: it knows schema level ${ownLevel}, and the database, at level ${level}, needs ${oldestLevel} or later. Nothing was changed. Run a newer release, or restore a backup from before the upgrade.`,
  );
}

/** Inside the caller's transaction. */
export async function applyMigrations(client: PoolClient, migrations: Migration[]): Promise<void> {
  await runScript(client, PREPARE);
  requireRecentRelease(await readSchemaLevels(client), migrations.length);
  for (const migration of migrations) await applyOnce(client, migration);
}

/**
 * Applies what is missing, all or nothing. Migrations of a later release are left alone, for rolling upgrades, unless
 * one of them has shut this release out.
 */
export async function migrate(pool: Pool, distDir: string): Promise<void> {
  const migrations = await readMigrations(distDir);
  const client = await pool.connect();
  try {
    await client.query('BEGIN ISOLATION LEVEL READ COMMITTED');
    await applyMigrations(client, migrations);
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
