import { builtinModules } from 'node:module';
import type { Plugin } from 'esbuild';
import { packageOf } from './platform-limits.ts';

/** Prefixes the stubs in messages and source maps. */
export const STUB_NAMESPACE = 'node-stub';

const BUILT_INS = new RegExp(`^(node:.+|${builtinModules.join('|')})$`);
const TRANSPORTS = /^@modelcontextprotocol\/(node$|server\/stdio$|sdk\/server\/(stdio|sse|streamableHttp))/;

/**
 * Anything may be imported from a stub, read from it or extended; calling or constructing it throws. Members sit on
 * the prototype of the exports, since that is what esbuild keeps when it turns CommonJS into an ES module.
 */
function stubSource(name: string): string {
  const reason = name.startsWith('node:')
    ? 'which runs without Node.js built-ins. Use fetch and other web APIs, or a package made for browsers.'
    : 'since the platform supplies the transport. Call startServer() instead.';
  return `
    const thrower = (path) => function () {
      throw new Error(path + ' is not available in a connector, ${reason}');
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

/** Lets code that imports Node.js built-ins or an MCP transport load, so that only code which really uses one fails. */
export function nodeStubs(): Plugin {
  return {
    name: STUB_NAMESPACE,
    setup(build) {
      build.onResolve({ filter: TRANSPORTS }, ({ path }) => ({ path, namespace: STUB_NAMESPACE }));
      build.onResolve({ filter: BUILT_INS }, async ({ path, namespace, pluginData, importer, resolveDir, kind }) => {
        if (pluginData === STUB_NAMESPACE) return undefined;
        // A package's "browser" field, or an installed package such as `buffer`, offers something better than a stub.
        const found = await build.resolve(path, { importer, resolveDir, kind, pluginData: STUB_NAMESPACE });
        if (found.errors.length === 0) return undefined;
        const isAuthors = namespace === 'file' && !packageOf(importer);
        const warnings = isAuthors ? [{ text: `"${path}" is part of Node.js. On the platform, using it throws.` }] : [];
        return { path: path.replace(/^(node:)?/, 'node:'), namespace: STUB_NAMESPACE, warnings };
      });
      build.onLoad({ filter: /./, namespace: STUB_NAMESPACE }, ({ path }) => ({ contents: stubSource(path) }));
    },
  };
}
