import { hash } from 'node:crypto';
import { mkdtempDisposable, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { bundleConnector } from '@fusegate/sdk/bundler';
import type { DeployRequest } from '@fusegate/sdk/contracts';

/** A connector: TypeScript that may import our packages, an entry file, or a finished script. */
export type Code = { source: string } | { entry: string } | { script: string };

export const BILLING: Code = { entry: join(import.meta.dirname, '../../examples/billing/src/server.ts') };

/** A connector of the given tool chains, in which `f` and `sdk` are in scope. */
export function withTools(...chains: string[]): { source: string } {
  return {
    source: `import * as sdk from '@mcpfusion/core';
      const f = sdk.initMCPFusion();
      const registry = f.registry();
      registry.registerAll(${chains.join(',\n')});
      sdk.startServer({ name: 'test', registry });`,
  };
}

export async function toScript(code: Code): Promise<string> {
  if ('script' in code) return code.script;
  if ('entry' in code) return (await bundleConnector(code)).script;
  await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-source-'));
  const entry = join(folder.path, 'server.ts');
  await writeFile(entry, code.source);
  await symlink(join(import.meta.dirname, '../../node_modules'), join(folder.path, 'node_modules'));
  return await toScript({ entry });
}

export function toUpload(script: string): DeployRequest {
  return {
    bundle: gzipSync(script).toString('base64'),
    hash: hash('sha256', script),
    raw_size: Buffer.byteLength(script),
  };
}
