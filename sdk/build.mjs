// Builds `dist/`: the framework with its types, the CLI and the project templates. It runs before each start, so it
// does nothing while its inputs are unchanged.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

const at = (...path) => join(import.meta.dirname, ...path);
const stampFile = at('dist/.inputs');

/** Built together, with what they share split out, so that all of them use one copy of each class. */
const MODULES = {
  core: 'src/index.ts',
  node: 'src/node/index.ts',
  web: 'src/targets/index.ts',
  testing: 'src/testing/index.ts',
  jwt: 'src/auth/jwt.ts',
  'api-key': 'src/auth/api-key.ts',
  oauth: 'src/auth/oauth.ts',
};

/** Libraries of many small files, which would cost each command more to load than to run. */
const INLINED_IN_CLI = ['zod', 'commander', 'nanotar', '@jridgewell/trace-mapping'];

/** A library that is bundled in travels with its licence. */
function copyLicences(inputs) {
  const packages = inputs.map((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0]).filter(Boolean);
  for (const folder of new Set(packages)) {
    for (const file of readdirSync(at(folder)).filter((name) => /^(licen[cs]e|notice)/i.test(name))) {
      cpSync(at(folder, file), at('dist/licenses', folder.split('node_modules/').at(-1), file));
    }
  }
}

function digestInputs() {
  const list = (folder) => readdirSync(at(folder), { recursive: true }).map((file) => join(folder, file));
  const inputs = [
    ...list('src').filter((file) => !file.endsWith('.test.ts')),
    ...list('templates'),
    ...['build.mjs', 'package.json', 'tsconfig.build.json', '../tsconfig.json', '../LICENSE'],
    // It stands for the compilers, and for any library that is bundled in.
    '../package-lock.json',
  ];
  const hash = createHash('sha256');
  for (const file of inputs.sort()) {
    if (statSync(at(file)).isFile()) hash.update(file).update(readFileSync(at(file)));
  }
  return hash.digest('hex');
}

const digest = digestInputs();
if (!existsSync(stampFile) || readFileSync(stampFile, 'utf8') !== digest) {
  rmSync(at('dist'), { recursive: true, force: true });
  const { build } = await import('esbuild');
  const { dependencies } = JSON.parse(readFileSync(at('package.json'), 'utf8'));
  const external = ['node:*', ...Object.keys(dependencies)];
  const shared = {
    absWorkingDir: at(),
    bundle: true,
    splitting: true,
    format: 'esm',
    target: 'es2022',
    outExtension: { '.js': '.mjs' },
    metafile: true,
    logLevel: 'warning',
  };
  const results = await Promise.all([
    build({ ...shared, entryPoints: MODULES, outdir: 'dist/lib', platform: 'neutral', external }),
    build({
      ...shared,
      entryPoints: ['src/cli/main.ts'],
      outdir: 'dist/cli',
      platform: 'node',
      external: external.filter((name) => !INLINED_IN_CLI.includes(name)),
      // The CommonJS among them requires Node's built-ins.
      banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
    }),
  ]);

  copyLicences(results.flatMap(({ metafile }) => Object.keys(metafile.inputs)));
  // A new project's lockfile is cut from this one, with no registry to ask.
  cpSync(at('../package-lock.json'), at('dist/package-lock.json'));
  cpSync(at('templates'), at('dist/templates'), { recursive: true });
  cpSync(at('../LICENSE'), at('dist/LICENSE'));
  const tsc = join(createRequire(import.meta.url).resolve('typescript/package.json'), '../bin/tsc');
  execFileSync(process.execPath, [tsc, '--project', at('tsconfig.build.json')], { stdio: ['ignore', 2, 2] });
  writeFileSync(stampFile, digest);
}
