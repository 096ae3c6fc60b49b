// Drafts the migration from the last migrated schema to the current one: `node prisma/new-migration.mjs add_sinks`.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { diffSchemas } from './schema-diff.mjs';

function stop(message) {
  console.error(message);
  process.exit(1);
}

const name = process.argv[2] ?? '';
if (!/^[a-z0-9_]+$/.test(name)) stop('Name the migration in lower case: node prisma/new-migration.mjs add_sinks');

// Without the extension .prisma, which would make editors merge it into the real schema.
const migratedFile = join(import.meta.dirname, 'migrations/schema.snapshot');
const schema = readFileSync(join(import.meta.dirname, 'schema.prisma'), 'utf8');
const sql = await diffSchemas(readFileSync(migratedFile, 'utf8'), schema);
if (!sql) stop('schema.prisma changes no table since the last migration.');

const stamp = new Date().toISOString().replaceAll(/\D/g, '').slice(0, 14);
const folder = join(import.meta.dirname, 'migrations', `${stamp}_${name}`);
mkdirSync(folder);
writeFileSync(join(folder, 'migration.sql'), sql);
writeFileSync(migratedFile, schema);
console.log(`Review ${join(folder, 'migration.sql')}, then build.`);
console.log("For each new table with a tenant_id, add: CALL protect_tenant_table('its_name');");
