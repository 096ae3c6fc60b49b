// A connector that serves itself from the built SDK, as in an author's project.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { NODE_MODULE_FILES } from '../../sdk/src/installation.ts';

/** The arguments that make Node.js run this entry. */
export async function toNodeArgs(entry: string): Promise<string[]> {
  const alias = Object.fromEntries(
    Object.entries(NODE_MODULE_FILES).map(([name, file]) => [name, pathToFileURL(file).href]),
  );
  const options = { bundle: true, format: 'esm', platform: 'node', write: false } as const;
  const { outputFiles } = await build({
    ...options,
    entryPoints: [entry],
    alias,
    external: ['file:*'],
    tsconfigRaw: {},
  });
  return ['--input-type=module', '--eval', outputFiles[0]?.text ?? ''];
}

export async function serveOverHttp(
  args: string[],
  env: Record<string, string> = {},
): Promise<{ url: string } & AsyncDisposable> {
  const child = spawn(process.execPath, args, { env: { MCPFUSION_TRANSPORT: 'http', MCPFUSION_PORT: '0', ...env } });
  let printed = '';
  for await (const line of createInterface(child.stderr)) {
    const url = / is serving MCP at (\S+)/.exec(line)?.[1];
    printed += `${line}\n`;
    if (!url) continue;
    setImmediate(() => child.stderr.resume());
    return { url, [Symbol.asyncDispose]: async () => void child.kill() };
  }
  throw new Error(`The connector did not start:\n${printed}`);
}
