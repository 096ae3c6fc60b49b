import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Plugin } from 'esbuild';
import { SDK_ROOT } from '../installation.ts';

/** Prefixes the framework's file in messages and source maps. */
export const SDK_NAMESPACE = 'fusegate-sdk';

/** The built file behind each name that connectors import. */
const MODULES = new Map([['@mcpfusion/core', 'dist/core.mjs']]);

/**
 * Answers every `@mcpfusion/*` import from this SDK, whatever is installed under that name. The framework is loaded as
 * a virtual file, so that where the SDK lies has no bearing on the bundle.
 */
export function ownSdk(): Plugin {
  return {
    name: SDK_NAMESPACE,
    setup(build) {
      build.onResolve({ filter: /^@mcpfusion\// }, ({ path }) => {
        const file = MODULES.get(path);
        if (file) return { path: file, namespace: SDK_NAMESPACE };
        return { errors: [{ text: `This SDK has no "${path}". It provides ${[...MODULES.keys()].join(', ')}.` }] };
      });
      build.onLoad({ filter: /./, namespace: SDK_NAMESPACE }, async ({ path }) => ({
        contents: await readFile(join(SDK_ROOT, path)),
      }));
    },
  };
}
