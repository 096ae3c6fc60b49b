// Generates the client into `generated/`, and writes the PGlite thread and the migrations to `dist/prisma/`.
import { execFile } from 'node:child_process';
import { existsSync, globSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { readSchema, SCHEMA_DIR } from './read-schema.mjs';

const require = createRequire(import.meta.url);
const here = import.meta.dirname;
const outDir = join(here, '../dist/prisma');

const stampFile = join(here, 'generated/.source');
const stamp = `${require('prisma/package.json').version}\n${readSchema(SCHEMA_DIR)}`;
if (!existsSync(stampFile) || readFileSync(stampFile, 'utf8') !== stamp) {
  const cli = require.resolve('prisma/build/index.js');
  // Generating needs no schema engine, but Prisma downloads one unless this variable names an existing file.
  const env = { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: '1' };
  await promisify(execFile)(process.execPath, [cli, 'generate', '--schema', SCHEMA_DIR], { cwd: here, env });
  writeFileSync(stampFile, stamp);
}

await build({
  entryPoints: [join(here, 'src/embedded/thread.ts')],
  outfile: join(outDir, 'thread.mjs'),
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
});

const migrations = globSync(join('migrations', '*', 'migration.sql'), { cwd: here })
  .sort()
  .map((file) => ({
    name: basename(dirname(file)),
    // The ledger keeps a checksum, which must not depend on how Git wrote the line ends.
    sql: readFileSync(join(here, file), 'utf8').replaceAll('\r\n', '\n'),
  }));
writeFileSync(join(outDir, 'migrations.json'), JSON.stringify(migrations));
