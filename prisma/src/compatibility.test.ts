// Holds each migration to this: the release before it still runs, or the migration says that it does not.
import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readMigrations } from './migrate.ts';

const migrations = await readMigrations(join(import.meta.dirname, '../../dist'));
const db = await PGlite.create();
afterAll(() => db.close());

const PUBLIC = `
  WITH tables AS (SELECT * FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'v', 'm', 'S')),
  columns AS (
    SELECT relname, pg_attribute.*, atthasdef OR attidentity <> '' AS is_filled
    FROM tables JOIN pg_attribute ON attrelid = tables.oid AND attnum > 0 AND NOT attisdropped)`;

/** What a release may rely on. None of it may go or change. */
const OFFERS = `${PUBLIC}
  SELECT 'table ' || relname AS fact FROM tables
  UNION SELECT format('column %s.%s %s', relname, attname, format_type(atttypid, atttypmod)) FROM columns
  UNION SELECT format('column %s.%s %s', relname, attname, CASE WHEN attnotnull THEN 'never null' ELSE 'may be null' END) FROM columns
  UNION SELECT format('default of %s.%s', relname, attname) FROM columns WHERE is_filled AND attnotnull
  UNION SELECT format('value %s of %s', enumlabel, enumtypid::regtype) FROM pg_enum
  UNION SELECT format('routine %s(%s) %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid))
    FROM pg_proc WHERE pronamespace = 'public'::regnamespace
  UNION SELECT format('right to %s on %s', privilege_type, relname) FROM tables, aclexplode(relacl) WHERE grantee <> relowner
  UNION SELECT format('unique %s%s', relname, substring(pg_get_indexdef(indexrelid) FROM ' USING .*'))
    FROM tables JOIN pg_index ON indrelid = tables.oid AND indisunique
  UNION SELECT format('%s %s', relname, pg_get_constraintdef(c.oid))
    FROM tables JOIN pg_constraint c ON conrelid = tables.oid AND contype = 'f' AND confdeltype IN ('c', 'n')`;

/** What can refuse a statement: on `target`, unless one of `columns` is null. None may come to an existing table. */
const DEMANDS = `${PUBLIC},
  named AS (SELECT attrelid, attnum, format('%s.%s', relname, attname) AS name FROM columns WHERE NOT is_filled)
  SELECT format('required column %s.%s', relname, attname) AS fact, relname::text AS target, '{}'::text[] AS columns
    FROM columns WHERE attnotnull AND NOT is_filled
  UNION SELECT format('unique %s%s', relname, substring(pg_get_indexdef(indexrelid) FROM ' USING .*')), relname,
      ARRAY(SELECT name FROM named WHERE attrelid = indrelid AND attnum = ANY(indkey) AND NOT indnullsnotdistinct)
    FROM tables JOIN pg_index ON indrelid = tables.oid AND indisunique
  UNION SELECT format('%s %s', relname, pg_get_constraintdef(c.oid)), relname,
      ARRAY(SELECT name FROM named WHERE attrelid = conrelid AND attnum = ANY(conkey) AND contype = 'f')
    FROM tables JOIN pg_constraint c ON conrelid = tables.oid AND contype IN ('c', 'f', 'x')
  UNION SELECT format('%s keeps rows of %s from being deleted', conname, relname), relname, '{}'
    FROM tables JOIN pg_constraint ON confrelid = tables.oid AND confdeltype IN ('a', 'r')
  UNION SELECT format('trigger %s on %s', tgname, relname), relname, '{}'
    FROM tables JOIN pg_trigger ON tgrelid = tables.oid AND NOT tgisinternal
  UNION SELECT 'row security on ' || relname || CASE WHEN relforcerowsecurity THEN ', forced' ELSE '' END, relname, '{}'
    FROM tables WHERE relrowsecurity
  UNION SELECT format('policy on %s: %s %s', tablename, qual, with_check), tablename, '{}' FROM pg_policies`;

async function readCatalogue() {
  const offers = (await db.query(OFFERS)).rows.map(({ fact }) => fact);
  const isDeclared = offers.some((fact) => fact.startsWith('routine oldest_schema_level('));
  const oldestLevel = isDeclared ? (await db.query('SELECT oldest_schema_level() AS level')).rows[0].level : 0;
  return { offers, demands: (await db.query(DEMANDS)).rows, oldestLevel };
}

function findBreaks(before, after) {
  const lost = before.offers.filter((fact) => !after.offers.includes(fact));
  const isNewColumn = (name) => !before.offers.some((fact) => fact.startsWith(`column ${name} `));
  const imposed = after.demands
    .filter(({ target, columns }) => before.offers.includes(`table ${target}`) && !columns.some(isNewColumn))
    .filter(({ fact }) => !before.demands.some((known) => known.fact === fact));
  return [...lost.map((fact) => `lost: ${fact}`), ...imposed.map(({ fact }) => `new: ${fact}`)];
}

/** Applies the migration that makes this level, and gives what is wrong with it. */
async function judge(sql, level) {
  const before = await readCatalogue();
  await db.exec(sql);
  const after = await readCatalogue();
  if (after.oldestLevel < before.oldestLevel || after.oldestLevel > level) return ['an impossible oldest level'];
  // Until a level is first declared there is no release to keep running.
  const isExcused = after.oldestLevel === 0 || after.oldestLevel > before.oldestLevel;
  return isExcused ? [] : findBreaks(before, after);
}

async function judgeNext(sql) {
  await db.exec('BEGIN');
  return judge(sql, migrations.length + 1).finally(() => db.exec('ROLLBACK'));
}

const declare = (level) =>
  `CREATE OR REPLACE FUNCTION oldest_schema_level() RETURNS integer LANGUAGE sql RETURN ${level};`;

const problems = [];
beforeAll(async () => {
  for (const [index, { name, sql }] of migrations.entries()) {
    problems.push(...(await judge(sql, index + 1)).map((problem) => `${name}: ${problem}`));
  }
});

test('each migration only adds, or raises the oldest level that may run', () => {
  expect(problems).toEqual([]);
});

test.each([
  ['DROP TABLE capture_windows', 'lost: table capture_windows'],
  ['ALTER TABLE secrets RENAME TO credentials', 'lost: table secrets'],
  ['ALTER TABLE servers DROP name', 'lost: column servers.name text'],
  ['ALTER TABLE servers RENAME name TO title', 'lost: column servers.name text'],
  ['ALTER TABLE servers ALTER name TYPE varchar(10)', 'lost: column servers.name text'],
  ['ALTER TABLE servers ALTER name DROP NOT NULL', 'lost: column servers.name never null'],
  ['ALTER TABLE people ALTER totp_secret SET NOT NULL', 'lost: column people.totp_secret may be null'],
  ['ALTER TABLE servers ALTER created_at DROP DEFAULT', 'lost: default of servers.created_at'],
  ['ALTER TABLE servers ADD region text NOT NULL', 'new: required column servers.region'],
  ['CREATE UNIQUE INDEX ON servers (name)', 'new: unique servers'],
  [`ALTER TABLE servers ADD slug text DEFAULT '' UNIQUE`, 'new: unique servers'],
  ['ALTER TABLE oauth_records DROP CONSTRAINT oauth_records_pkey', 'lost: unique oauth_records'],
  [`ALTER TABLE servers ADD CHECK (name <> '')`, 'new: servers CHECK'],
  ['ALTER TABLE node_reports ADD FOREIGN KEY (id) REFERENCES servers ON DELETE CASCADE', 'new: node_reports FOREIGN'],
  ['CREATE TABLE notes (server_id uuid REFERENCES servers)', 'keeps rows of servers from being deleted'],
  [`ALTER TYPE token_kind RENAME VALUE 'agent' TO 'client'`, 'lost: value agent of token_kind'],
  ['DROP FUNCTION append_outbox', 'lost: routine append_outbox'],
  [`DO $$ BEGIN EXECUTE format('REVOKE DELETE ON servers FROM %I', tenant_role()); END $$`, 'lost: right to DELETE'],
  ['ALTER TABLE servers FORCE ROW LEVEL SECURITY', 'new: row security on servers, forced'],
  [
    'CREATE TRIGGER t BEFORE UPDATE ON servers FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()',
    'new: trigger',
  ],
  [declare(1), 'impossible'],
  [declare(migrations.length + 2), 'impossible'],
  ['DROP FUNCTION oldest_schema_level', 'impossible'],
])('the check refuses %s', async (sql, problem) => {
  expect(await judgeNext(sql)).toContainEqual(expect.stringContaining(problem));
});

test.each([
  'ALTER TABLE servers ADD region text',
  `ALTER TABLE servers ADD region text NOT NULL DEFAULT 'eu'`,
  'ALTER TABLE servers ADD slug text UNIQUE',
  'ALTER TABLE servers ADD owner_id uuid REFERENCES people ON DELETE SET NULL',
  'CREATE INDEX ON servers (name)',
  `CREATE TABLE notes (id int PRIMARY KEY, tenant_id uuid NOT NULL REFERENCES tenants ON DELETE CASCADE); CALL protect_tenant_table('notes')`,
  `ALTER TABLE servers DROP name; ${declare(migrations.length + 1)}`,
])('the check lets pass %s', async (sql) => {
  expect(await judgeNext(sql)).toEqual([]);
});
