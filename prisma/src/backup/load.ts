// Fills an empty database from a snapshot. The rows, the later migrations and whatever the caller does with them
// commit together, so a failure or a crash leaves at most empty tables, which the next restore accepts.
import { hash } from 'node:crypto';
import { Fault } from '@fusegate/sdk/contracts';
import { escapeIdentifier, type PoolClient } from 'pg';
import { PrismaClient } from '../../generated/client.ts';
import { StrictAdapter } from '../adapter.ts';
import type { Database, DatabaseOptions, Tx } from '../database.ts';
import { openEmbedded } from '../embedded/open.ts';
import { applyMigrations, LOCK_KEY, readMigrations, type Migration } from '../migrate.ts';
import { openPostgres } from '../postgres.ts';
import { LEDGER, listTables, quoteAll, readLedger, SESSION_SETTINGS, type Contents, type Rows } from './catalogue.ts';

/** The protocol counts a statement's parameters in 16 bits, which PGlite reads with a sign. */
const MAX_PARAMETERS = 30_000;
const CHECKPOINT_AFTER_CHARS = 2 ** 28;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** A migration may put rows in other tables, so these are what tell a database that has been used. */
const SIGNS_OF_USE = ['installation', 'tenants', 'audit_blocks'];

export interface Loader<Result> {
  contents: Contents;
  rows: AsyncIterable<Rows>;
  /** Runs last, on the current schema. All that it does with `db` is part of the one transaction. */
  finish(db: Database, foreignTables: string[]): Promise<Result>;
}

/** Gives the migrations that make the snapshot's schema. */
export async function requireKnownSchema(distDir: string, { migrations }: Contents): Promise<Migration[]> {
  const known = await readMigrations(distDir);
  return migrations.map(({ name, checksum }) => {
    const migration = known.find((each) => each.name === name);
    if (migration && hash('sha256', migration.sql) === checksum) return migration;
    const problem = migration ? 'another text of' : 'a newer Fusegate than this one, with';
    throw new Fault(
      'conflict',
      `The backup was made by ${problem} migration ${name}. Restore it with the release that made it, or a later one.`,
    );
  });
}

async function requireUnused(client: PoolClient, level: Migration[]): Promise<void> {
  // A node that starts from here on waits for this lock, and then finds the restore whole or not at all.
  const { rows } = await client.query<{ isLocked: boolean; others: number }>(`
    SELECT pg_try_advisory_lock(${LOCK_KEY}) AS "isLocked", count(*)::int AS others FROM pg_stat_activity
    WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()`);
  if (!rows[0]?.isLocked || rows[0].others > 0) {
    throw new Fault('conflict', 'The database is in use by another connection. Restore into a new, empty one.');
  }
  const names = (await listTables(client)).map(({ name }) => name);
  if (names.length === 0) return;
  if ([LEDGER, ...SIGNS_OF_USE].every((name) => names.includes(name))) {
    const used = await client.query(`${SIGNS_OF_USE.map((name) => `SELECT FROM ${name}`).join(' UNION ALL ')} LIMIT 1`);
    const isAhead = (await readLedger(client)).some(({ name }) => !level.some((each) => each.name === name));
    if (used.rowCount === 0 && !isAhead) return;
  }
  throw new Fault('conflict', 'The database is not empty. Restore into a new database, or a new data directory.');
}

/** Gives the statements that put them back, and so check every row at once, in whatever order the rows came. */
async function dropForeignKeys(client: PoolClient): Promise<string> {
  const { rows } = await client.query<{ drop: string; add: string }>(`
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I;', conrelid::regclass, conname) AS drop,
      format('ALTER TABLE %s ADD CONSTRAINT %I %s;', conrelid::regclass, conname, pg_get_constraintdef(oid)) AS add
    FROM pg_constraint WHERE contype = 'f' AND connamespace = 'public'::regnamespace`);
  await client.query(rows.map(({ drop }) => drop).join(''));
  return rows.map(({ add }) => add).join('');
}

async function insert(client: PoolClient, { table, columns, values }: Rows): Promise<void> {
  const step = Math.floor(MAX_PARAMETERS / columns.length);
  for (let from = 0; from < values.length; from += step) {
    const some = values.slice(from, from + step);
    let count = 0;
    const tuples = some.map((row) => `(${row.map(() => `$${++count}`).join()})`).join();
    await client.query(
      `INSERT INTO ${escapeIdentifier(table)} (${quoteAll(columns)}) OVERRIDING SYSTEM VALUE VALUES ${tuples}`,
      some.flat(),
    );
  }
}

/** Gives the tables that it left out: someone else put them in the database, since no migration makes them. */
async function fill(client: PoolClient, { contents, rows }: Loader<unknown>, isEmbedded: boolean): Promise<string[]> {
  const present = (await listTables(client)).map(({ name }) => name);
  const { ours = [], foreign = [] } = Object.groupBy(Object.keys(contents.rowCounts), (name) =>
    present.includes(name) ? 'ours' : 'foreign',
  );
  const addForeignKeys = await dropForeignKeys(client);
  // The snapshot has its own copy of the rows that migrations put in.
  await client.query(`TRUNCATE ${quoteAll(ours)}`);
  let chars = 0;
  for await (const page of rows) {
    if (!ours.includes(page.table)) continue;
    await insert(client, page);
    chars += page.values.flat().reduce((sum, value) => sum + (value?.length ?? 0), 0);
    if (!isEmbedded || chars < CHECKPOINT_AFTER_CHARS) continue;
    // Nothing else would keep the write-ahead log from growing as large as the data.
    await client.query('CHECKPOINT');
    chars = 0;
  }
  for (const name of ours) {
    const counted = await client.query(`SELECT FROM ${escapeIdentifier(name)} HAVING count(*) = $1`, [
      contents.rowCounts[name],
    ]);
    if (counted.rowCount !== 1) throw new Error(`${name} has another number of rows than the backup says`);
  }
  await client.query(addForeignKeys);
  await client.query('SELECT setval(to_regclass(quote_ident(key)), value::bigint) FROM json_each_text($1)', [
    JSON.stringify(contents.sequences),
  ]);
  return foreign;
}

/** Acts as the owner throughout, so `asTenant` does not confine its work. */
function asDatabase(tx: Tx): Database {
  return {
    // A transaction's client lacks only the methods that open and close connections.
    unscoped: tx as PrismaClient,
    asTenant: (_tenantId, work) => work(tx),
    asTenantInSql: (_tenantId, work) => work(tx),
    async appendOutbox(tenantId, events) {
      await tx.auditOutbox.createMany({ data: { tenantId, events } });
    },
    async ping() {},
    async close() {},
  };
}

export async function loadDatabase<Result>(options: DatabaseOptions, loader: Loader<Result>): Promise<Result> {
  const { distDir, source, onError } = options;
  const level = await requireKnownSchema(distDir, loader.contents);
  await using opened = new AsyncDisposableStack();
  const store =
    'url' in source
      ? await openPostgres(source.url, onError, true)
      : await openEmbedded({ distDir, dataDir: source.dataDir, onError, isAlone: true });
  opened.defer(() => store.close());
  const client = await store.pool.connect();
  try {
    await client.query(SESSION_SETTINGS);
    await requireUnused(client, level);
    // Apart from the rows, because PostgreSQL lets no transaction use an enum's value that it has itself added.
    await client.query('BEGIN');
    await applyMigrations(client, level);
    await client.query('COMMIT');
  } finally {
    client.release();
  }

  const prisma = new PrismaClient({ adapter: new StrictAdapter(store.pool), errorFormat: 'minimal' });
  opened.defer(() => prisma.$disconnect());
  // The pool has one connection, so `client` is in this transaction too. Were it lost, its next query would fail.
  const result = await prisma.$transaction(
    async (tx) => {
      const foreignTables = await fill(client, loader, !('url' in source));
      await applyMigrations(client, await readMigrations(distDir));
      return loader.finish(asDatabase(tx), foreignTables);
    },
    { maxWait: LONGEST_TIMER_MS, timeout: LONGEST_TIMER_MS },
  );
  // Or else an embedded node would do this at its start, while calls wait.
  await client.query('VACUUM (FREEZE, ANALYZE)').catch(onError);
  return result;
}
