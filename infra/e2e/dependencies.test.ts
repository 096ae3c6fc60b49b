// What an installation needs, checked without one. `npm run test:install` makes the real thing.
import { globSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { REPOSITORY } from './cli.ts';

const read = (file) => readFileSync(join(REPOSITORY, file), 'utf8');
const manifest = JSON.parse(read('package.json'));
const locked = Object.entries(JSON.parse(read('package-lock.json')).packages).filter(([, { link }]) => !link);
const nameAt = (place) => place.split('node_modules/').at(-1);

test('the built code imports exactly the packages in "dependencies"', async () => {
  const { metafile } = await build({
    absWorkingDir: REPOSITORY,
    entryPoints: globSync('{dist/{server,prisma},sdk/dist/{cli,lib}}/*.mjs', { cwd: REPOSITORY }),
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    outdir: 'unwritten',
    write: false,
    metafile: true,
    logLevel: 'error',
  });
  const imports = Object.values(metafile.inputs).flatMap((input) => input.imports);
  const names = imports
    .filter(({ external, path }) => external && !isBuiltin(path) && path !== '<runtime>')
    .map(({ path }) => /^(@[^/]+\/)?[^/]+/.exec(path)[0]);
  const bundledInCli = globSync('*', { cwd: join(REPOSITORY, 'sdk/dist/licenses') });
  const declared = Object.keys(manifest.dependencies);
  expect(names.filter((name) => !declared.includes(name))).toEqual([]);
  expect(declared.filter((name) => !names.includes(name) && !bundledInCli.includes(name))).toEqual([]);
});

test("the server's bundle holds no package's code, since no licence ships beside it", () => {
  expect(read('dist/server/main.mjs').match(/^\/\/ \S*node_modules\/\S+/gm)).toBeNull();
});

test('every dependency is pinned, and the lockfile has a digest but no address for each', () => {
  const versions = Object.values({ ...manifest.dependencies, ...manifest.devDependencies });
  expect(versions.filter((version) => !/^\d+\.\d+\.\d+(-\S+)?$/.test(version))).toEqual([]);
  const installed = locked.filter(([place]) => place.includes('node_modules/'));
  expect(installed.filter(([, { resolved, integrity }]) => resolved || !integrity)).toEqual([]);
});

test('every install script is denied', () => {
  // Only macOS installs fsevents, and it comes built.
  const scripted = locked.filter(([place, { hasInstallScript }]) => hasInstallScript && nameAt(place) !== 'fsevents');
  expect(manifest.allowScripts).toMatchObject(Object.fromEntries(scripted.map(([place]) => [nameAt(place), false])));
});
