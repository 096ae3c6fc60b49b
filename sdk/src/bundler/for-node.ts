import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { BuildOptions, ImportKind, OnResolveResult, Plugin } from 'esbuild';
import { NODE_MODULE_FILES } from '../installation.ts';
import { tsconfigOf } from './bundle.ts';
import { packageOf } from './platform-limits.ts';

function external(path: string, kind: ImportKind): OnResolveResult {
  return { path: kind === 'require-call' ? path : pathToFileURL(path).href, external: true };
}

/** Leaves this SDK and installed packages for Node.js to load, by their full paths so that the output can lie anywhere. */
function packagesInPlace(): Plugin {
  const name = 'packages-in-place';
  return {
    name,
    setup(build) {
      build.onResolve({ filter: /^[^./]/ }, async ({ path, pluginData, importer, resolveDir, kind }) => {
        if (pluginData === name || kind === 'entry-point') return undefined;
        if (Object.hasOwn(NODE_MODULE_FILES, path)) return external(String(NODE_MODULE_FILES[path]), kind);
        const found = await build.resolve(path, { importer, resolveDir, kind, pluginData: name });
        return packageOf(found.path) ? external(found.path, kind) : undefined;
      });
    },
  };
}

/** How to compile one of a project's files, with the sources that it imports, to a module that Node.js 20 can run. */
export function nodeBuildOptions({
  root,
  entry,
  outfile,
}: {
  root: string;
  entry: string;
  outfile: string;
}): BuildOptions {
  const url = JSON.stringify(pathToFileURL(entry).href);
  return {
    absWorkingDir: root,
    entryPoints: [entry],
    outfile,
    ...tsconfigOf(root),
    plugins: [packagesInPlace()],
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    // Without this, esbuild would also try "module", which Node.js does not know.
    conditions: [],
    banner: { js: `const require = process.getBuiltinModule('node:module').createRequire(${url});` },
    define: {
      'import.meta.url': url,
      'import.meta.filename': JSON.stringify(entry),
      'import.meta.dirname': JSON.stringify(dirname(entry)),
    },
    sourcemap: 'inline',
    logLevel: 'silent',
  };
}
