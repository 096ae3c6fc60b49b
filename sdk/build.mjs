// Builds `dist/`: the framework with its types, the CLI and the project templates. It runs before each start, so it
// does nothing while its inputs are unchanged.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

const at = (...path) => join(import.meta.dirname, ...path);
const stampFile = at('dist/.inputs');

function digestInputs() {
  const sources = ['src', 'templates'].flatMap((folder) =>
    readdirSync(at(folder), { recursive: true }).map((file) => join(folder, file)),
  );
  const hash = createHash('sha256');
  for (const file of [...sources, 'build.mjs', 'package.json', 'tsconfig.build.json'].sort()) {
    if (statSync(at(file)).isFile() && !file.endsWith('.test.ts')) hash.update(file).update(readFileSync(at(file)));
  }
  return hash.digest('hex');
}

const digest = digestInputs();
if (!existsSync(stampFile) || readFileSync(stampFile, 'utf8') !== digest) {
  const { build } = await import('esbuild');
  const shared = { absWorkingDir: at(), bundle: true, format: 'esm', target: 'es2022', logLevel: 'warning' };
  await Promise.all([
    build({ ...shared, entryPoints: ['src/index.ts'], outfile: 'dist/core.mjs', platform: 'neutral' }),
    build({
      ...shared,
      entryPoints: ['src/cli/main.ts'],
      outfile: 'dist/cli.mjs',
      platform: 'node',
      packages: 'external',
    }),
  ]);

  for (const folder of ['dist/types', 'dist/templates']) rmSync(at(folder), { recursive: true, force: true });
  cpSync(at('templates'), at('dist/templates'), { recursive: true });
  cpSync(at('../LICENSE'), at('dist/LICENSE'));
  const tsc = join(createRequire(import.meta.url).resolve('typescript/package.json'), '../bin/tsc');
  execFileSync(process.execPath, [tsc, '--project', at('tsconfig.build.json')], { stdio: ['ignore', 2, 2] });
  writeFileSync(stampFile, digest);
}
