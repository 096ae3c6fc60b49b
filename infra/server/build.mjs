import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { bundleConnector } from '@fusegate/sdk/bundler';
import { build } from 'esbuild';

const root = join(import.meta.dirname, '../..');
const { dependencies } = JSON.parse(await readFile(join(root, 'package.json'), 'utf8'));

// Node does not run TypeScript from `node_modules`, so our workspaces are bundled. Their dependencies are not.
await build({
  entryPoints: [join(import.meta.dirname, 'src/main.ts')],
  outfile: join(root, 'dist/server/main.mjs'),
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node24',
  external: Object.keys(dependencies),
});

const demo = await bundleConnector({ entry: join(root, 'examples/billing/src/server.ts') });
await writeFile(join(root, 'dist/server/billing.js'), demo.script);
