// Drafts the migration from the last migrated schema to the current one: `node prisma/new-migration.mjs add_sinks`.
import { cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { MIGRATED_DIR, readSchema, SCHEMA_DIR } from './read-schema.mjs';
import { diffSchemas } from './schema-diff.mjs';

function stop(message) {
  console.error(message);
  process.exit(1);
}

const name = process.argv[2] ?? '';
if (!/^[a-z0-9_]+$/.test(name)) stop('Name the migration in lower case: node prisma/new-migration.mjs add_sinks');

const sql = await diffSchemas(readSchema(MIGRATED_DIR), readSchema(SCHEMA_DIR));
if (!sql) stop('The schema changes no table since the last migration.');

const stamp = new Date().toISOString().replaceAll(/\D/g, '').slice(0, 14);
const folder = join(import.meta.dirname, 'migrations', `${stamp}_${name}`);
mkdirSync(folder);
writeFileSync(join(folder, 'migration.sql'), sql);
rmSync(MIGRATED_DIR, { recursive: true });
for (const file of readdirSync(SCHEMA_DIR))
  cpSync(join(SCHEMA_DIR, file), join(MIGRATED_DIR, basename(file, '.prisma')));
console.log(`Review ${join(folder, 'migration.sql')}, then build.`);
console.log("For each new table with a tenant_id, add: CALL protect_tenant_table('its_name');");
console.log('If it does more than add, see docs/upgrading.md.');
