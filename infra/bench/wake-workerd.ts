import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { createRequire } from 'node:module';
import { freePort } from '../e2e/loopback.ts';

const VERSION = '1.20261229.1';
const COMPATIBILITY_DATE = '2026-12-01';

/** The connector's host, in as few lines as serve one call. */
const MAIN = `import './host.js';
  import './connector.js';
  export default {
    async fetch(request) {
      const principal = { kind: 'token', id: 'agent', name: 'agent', tenantId: 'acme' };
      const call = { callId: '1', principal, method: 'tools/call', params: await request.json() };
      return Response.json(await globalThis.connector.handle(call, {}));
    },
  };`;
const HOST = 'globalThis.__fusegate = { register(connector) { globalThis.connector = connector; }, secret() {} };';

/** Each path is a new worker, whose script is already in memory. */
const LOADER = `import script from 'script';
  export default {
    fetch(request, env) {
      const id = new URL(request.url).pathname;
      const modules = { 'main.js': ${JSON.stringify(MAIN)}, 'host.js': ${JSON.stringify(HOST)}, 'connector.js': script + '//' + id };
      const code = { compatibilityDate: '${COMPATIBILITY_DATE}', mainModule: 'main.js', modules, globalOutbound: null };
      return env.LOADER.get(id, () => code).getEntrypoint().fetch(request);
    },
  };`;

const configOf = (port: number): string => `using Workerd = import "/workerd/workerd.capnp";
  const config :Workerd.Config = (
    services = [(name = "loader", worker = (
      compatibilityDate = "${COMPATIBILITY_DATE}",
      modules = [(name = "loader.js", esModule = embed "loader.js"), (name = "script", text = embed "script.txt")],
      bindings = [(name = "LOADER", workerLoader = ())]
    ))],
    sockets = [(name = "http", address = "127.0.0.1:${port}", http = (), service = "loader")]
  );`;

/** It is over 100 MB, so it goes into the user's cache when this benchmark first runs, and not into every install. */
function installWorkerd(): string {
  const folder = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'fusegate', `workerd-${VERSION}`);
  const entry = join(folder, 'node_modules/workerd');
  if (!existsSync(entry)) {
    console.log(`Installing workerd ${VERSION} into ${folder}`);
    execFileSync('npm', ['install', '--ignore-scripts', '--prefix', folder, `workerd@${VERSION}`], {
      stdio: 'inherit',
    });
  }
  return createRequire(import.meta.url)(entry).default;
}

export async function startWorkerd(script: string): Promise<{ url: string } & AsyncDisposable> {
  const binary = installWorkerd();
  const port = await freePort();
  await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-workerd-'));
  const files = { 'config.capnp': configOf(port), 'loader.js': LOADER, 'script.txt': script };
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder.path, name), text);

  // It announces on the control descriptor that it is listening.
  const args = ['serve', '--experimental', '--control-fd=1', join(folder.path, 'config.capnp')];
  const child = spawn(binary, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const closed = once(child, 'close');
  await Promise.race([once(child.stdout, 'data'), closed]);
  if (child.exitCode !== null) throw new Error('workerd did not start.');
  return {
    url: `http://127.0.0.1:${port}`,
    async [Symbol.asyncDispose]() {
      child.kill('SIGKILL');
      await closed;
    },
  };
}
