import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** The SDK's own directory. The package finds itself by name, from source, from `dist/` and when vendored alike. */
export const SDK_ROOT: string = dirname(createRequire(import.meta.url).resolve('@fusegate/sdk/package.json'));

/** The `@mcpfusion/*` names that this SDK answers to. Each but `core` is also one of its subpath exports. */
export const SDK_MODULES = ['core', 'testing', 'jwt', 'api-key', 'oauth'] as const;

/** The built file that Node.js loads for each `@mcpfusion/*` name. */
export const NODE_MODULE_FILES: Record<string, string> = Object.fromEntries(
  SDK_MODULES.map((name) => [`@mcpfusion/${name}`, join(SDK_ROOT, `dist/lib/${name === 'core' ? 'node' : name}.mjs`)]),
);
