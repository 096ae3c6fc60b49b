// Writes dist/sandbox/: the worker, the guest and its libraries, isolated-vm's prebuilds, and the licences of them all.
import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const here = dirname(fileURLToPath(import.meta.url));
const outdir = join(here, '../dist/sandbox');

/** Replaces a file in one step: a running worker has the addon mapped, and a starting one may be reading the rest. */
async function publish(path, contents) {
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, contents);
  await rename(draft, path);
}

const shared = { absWorkingDir: here, outdir, bundle: true, write: false, metafile: true, target: 'es2024' };
// Each of these is the body of a function, which ends by returning `exported`.
const inIsolate = {
  ...shared,
  // A package's browser build would count on the very globals that it is here to supply.
  platform: 'neutral',
  mainFields: ['module', 'main'],
  format: 'iife',
  globalName: 'exported',
  banner: { js: '"use strict";' },
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'none',
};
// The URL parser would bring 450 kB of tables: those of old encodings, which only an HTML document can ask it for, and
// those of international host names, which load when one turns up.
const withoutTables = {
  name: 'without-tables',
  setup(build) {
    const inParser = ({ importer }) => /node_modules.whatwg-url/.test(importer);
    const onDemand = { path: join(here, 'src/guest/idna-on-demand.ts') };
    build.onResolve({ filter: /^tr46$/ }, (args) => (inParser(args) ? onDemand : undefined));
    build.onLoad({ filter: /@exodus.bytes.encoding\.js$/ }, () => ({ contents: '' }));
  },
};
const builds = await Promise.all([
  // isolated-vm's loader is bundled in, and looks for prebuilds/ beside the bundle.
  build({
    ...shared,
    entryPoints: { worker: 'src/worker/main.ts' },
    platform: 'node',
    outExtension: { '.js': '.cjs' },
  }),
  build({ ...inIsolate, entryPoints: { guest: 'src/guest/main.ts' } }),
  build({
    ...inIsolate,
    entryPoints: ['src/guest/libraries/*.ts'],
    entryNames: 'libraries/[name]',
    plugins: [withoutTables],
  }),
]);

const prebuilds = join(dirname(createRequire(import.meta.url).resolve('isolated-vm')), 'prebuilds');
for (const entry of await readdir(prebuilds, { recursive: true, withFileTypes: true })) {
  const path = join(entry.parentPath, entry.name);
  if (entry.isFile()) await publish(join(outdir, 'prebuilds', relative(prebuilds, path)), await readFile(path));
}

const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const packages = new Set(inputs.flatMap((input) => input.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
for (const folder of packages) {
  const licence = (await readdir(join(here, folder))).find((name) => /^licen[cs]e/i.test(name));
  if (!licence) throw new Error(`${folder} is bundled into the sandbox but has no licence file.`);
  const name = folder.split('node_modules/').at(-1);
  await publish(join(outdir, 'licenses', `${name}.txt`), await readFile(join(here, folder, licence)));
}

for (const { path, contents } of builds.flatMap(({ outputFiles }) => outputFiles)) await publish(path, contents);
