import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const SCHEMA_DIR = join(import.meta.dirname, 'schema');
/** A copy of the schema as of the last migration. Its files lack the extension, or editors would merge them in. */
export const MIGRATED_DIR = join(import.meta.dirname, 'migrated-schema');

/** A folder of schema files, as one text. */
export function readSchema(folder) {
  const files = readdirSync(folder).sort();
  return files.map((file) => readFileSync(join(folder, file), 'utf8')).join('\n');
}
