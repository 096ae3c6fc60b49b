import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

const sdk = (path: string): string => join(import.meta.dirname, 'sdk/src', path);

export default defineConfig({
  resolve: {
    // To the source, so that a test may mix these names with relative imports and still load one framework.
    alias: [
      { find: '@mcpfusion/core', replacement: sdk('node/index.ts') },
      { find: '@mcpfusion/testing', replacement: sdk('testing/index.ts') },
      { find: /^@mcpfusion\/(.+)/, replacement: sdk('auth/$1.ts') },
    ],
  },
  test: {
    include: ['**/*.test.ts'],
    exclude: ['**/node_modules', '**/dist', 'sdk/templates'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
  },
});
