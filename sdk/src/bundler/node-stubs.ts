import { builtinModules } from 'node:module';
import type { Plugin } from 'esbuild';

/** Prefixes the stubs in messages and source maps. */
export const STUB_NAMESPACE = 'node-stub';

/**
 * Anything may be imported from a stub, read from it or extended; calling or constructing it throws. Members sit on
 * the prototype of the exports, since that is what esbuild keeps when it turns CommonJS into an ES module.
 */
function stubSource(name: string): string {
  return `
    const thrower = (path) => function () {
      throw new Error(path + ' is not available in a connector, which runs without Node.js built-ins. ' +
        'Use fetch and other web APIs, or a package made for browsers.');
    };
    const stub = (path) => new Proxy(thrower(path), {
      get: (target, key) =>
        typeof key === 'symbol' || key === 'then' || key === '__esModule' || key in target
          ? target[key]
          : stub(path + '.' + key),
    });
    const name = ${JSON.stringify(name)};
    module.exports = Object.setPrototypeOf(thrower(name), stub(name));`;
}

/** Lets a library that imports Node.js built-ins load, so that only code which really uses one fails. */
export function nodeStubs(): Plugin {
  const filter = new RegExp(`^(node:.+|${builtinModules.join('|')})$`);
  return {
    name: STUB_NAMESPACE,
    setup(build) {
      build.onResolve({ filter }, async ({ path, pluginData, importer, resolveDir, kind }) => {
        if (pluginData === STUB_NAMESPACE) return undefined;
        // A package's "browser" field, or an installed package such as `buffer`, offers something better than a stub.
        const found = await build.resolve(path, { importer, resolveDir, kind, pluginData: STUB_NAMESPACE });
        if (found.errors.length === 0) return undefined;
        return { path: path.replace(/^(node:)?/, 'node:'), namespace: STUB_NAMESPACE };
      });
      build.onLoad({ filter: /./, namespace: STUB_NAMESPACE }, ({ path }) => ({ contents: stubSource(path) }));
    },
  };
}
