// For looking at a database without migrating it.
export { readMigrations, readSchemaLevels, requireRecentRelease, type SchemaLevels } from './migrate.ts';
export { openPostgres } from './postgres.ts';
