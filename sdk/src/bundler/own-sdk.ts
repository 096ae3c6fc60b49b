import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Plugin } from 'esbuild';
import { SDK_MODULES, SDK_ROOT } from '../installation.ts';

/** Prefixes the framework's files in messages and source maps. */
export const SDK_NAMESPACE = 'fusegate-sdk';

const LIBRARY = join(SDK_ROOT, 'dist/lib');

/**
 * Answers every `@mcpfusion/*` import from this SDK, whatever is installed under that name. The framework is loaded as
 * virtual files, so that where the SDK lies has no bearing on the bundle. Its `core` holds no transport.
 */
export function ownSdk(): Plugin {
  return {
    name: SDK_NAMESPACE,
    setup(build) {
      build.onResolve({ filter: /^@mcpfusion\// }, ({ path }) => {
        const name = SDK_MODULES.find((module) => path === `@mcpfusion/${module}`);
        if (name === 'testing')
          return { errors: [{ text: `"${path}" is for tests. Do not import it in a connector.` }] };
        if (name) return { path: `${name}.mjs`, namespace: SDK_NAMESPACE };
        const provided = SDK_MODULES.map((module) => `@mcpfusion/${module}`).join(', ');
        return { errors: [{ text: `This SDK has no "${path}". It provides ${provided}.` }] };
      });
      build.onResolve({ filter: /^\.\//, namespace: SDK_NAMESPACE }, ({ path }) => ({
        path: basename(path),
        namespace: SDK_NAMESPACE,
      }));
      build.onLoad({ filter: /./, namespace: SDK_NAMESPACE }, async ({ path }) => ({
        contents: await readFile(join(LIBRARY, path)),
        resolveDir: LIBRARY,
      }));
    },
  };
}
