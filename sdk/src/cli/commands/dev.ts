import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { InvalidArgumentError, type Command } from 'commander';
import { context, type Plugin } from 'esbuild';
import { nodeBuildOptions } from '../../bundler/for-node.ts';
import { buildFault } from '../../bundler/messages.ts';
import { Fault } from '../../contracts/fault.ts';
import { entryOption, findEntry } from '../project.ts';
import { AGENT_TOKEN_VARIABLE, API_TOKEN_VARIABLE, DEPLOY_TOKEN_VARIABLE, readDotEnv } from '../settings.ts';
import type { Shell } from '../shell.ts';

interface DevOptions {
  port: string;
  stdio?: boolean;
  server?: string;
}

/** Ends the connector with this process, however that ends, without keeping it alive. */
const FOLLOW_PARENT = 'data:text/javascript,process.on("disconnect",()=>process.exit()).channel.unref()';

export function define(command: Command, shell: Shell): void {
  command
    .option('--port <port>', 'listen on this port of 127.0.0.1; 0 for any', parsePort, '3000')
    .option('--stdio', 'speak MCP on standard input and output instead')
    .addOption(entryOption)
    .action((options) => dev(shell, options));
}

function parsePort(text: string): string {
  if (/^\d{1,5}$/.test(text) && Number(text) < 65_536) return text;
  throw new InvalidArgumentError('A port is a number from 0 to 65535.');
}

/** The connector's process. Standard output may be the protocol's, so everything else goes to standard error. */
class Connector {
  #child: ChildProcess | undefined;
  #port: string;
  readonly #stdio: boolean;
  readonly #shell: Shell;
  readonly #onClientGone: () => void;

  constructor(shell: Shell, { port, stdio = false }: DevOptions, onClientGone: () => void) {
    this.#shell = shell;
    this.#port = port;
    this.#stdio = stdio;
    this.#onClientGone = onClientGone;
  }

  async restart(file: string): Promise<void> {
    const env = {
      ...readDotEnv(this.#shell.cwd),
      ...this.#shell.env,
      [DEPLOY_TOKEN_VARIABLE]: undefined,
      [API_TOKEN_VARIABLE]: undefined,
      [AGENT_TOKEN_VARIABLE]: undefined,
      MCPFUSION_TRANSPORT: this.#stdio ? 'stdio' : 'http',
      MCPFUSION_HOST: '127.0.0.1',
      MCPFUSION_PORT: this.#port,
    };
    await this.stop();
    const child = spawn(process.execPath, ['--enable-source-maps', '--import', FOLLOW_PARENT, file], {
      cwd: this.#shell.cwd,
      env,
      stdio: [this.#stdio ? 'inherit' : 'ignore', 'inherit', 'pipe', 'ipc'],
    });
    this.#child = child;
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      // Once a port was picked, clients know it.
      if (this.#port === '0') this.#port = /serving MCP at http:\/\/127\.0\.0\.1:(\d+)/.exec(text)?.[1] ?? '0';
      process.stderr.write(text);
    });
    child.once('close', (code) => {
      if (this.#child !== child) return;
      this.#child = undefined;
      if (this.#stdio && code === 0) this.#onClientGone();
      else
        this.#shell.warn(
          `The connector ${code === 0 ? 'ended without calling startServer()' : 'stopped'}. Save a file to try again.`,
        );
    });
  }

  async stop(): Promise<void> {
    const child = this.#child;
    this.#child = undefined;
    if (child?.kill('SIGKILL')) await once(child, 'exit');
  }
}

/** Serves the project until it is interrupted. Sources that do not build leave the last ones serving. */
async function dev(shell: Shell, options: DevOptions): Promise<void> {
  const entry = resolve(shell.cwd, findEntry(shell.cwd, options.server));
  const folder = mkdtempSync(join(tmpdir(), 'mcpfusion-dev-'));
  const outfile = join(folder, 'server.mjs');
  const ending = new AbortController();
  const ended = once(ending.signal, 'abort');
  const connector = new Connector(shell, options, () => ending.abort());
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => ending.abort());

  const reload: Plugin = {
    name: 'reload',
    setup(build) {
      build.onResolve({ filter: /./ }, ({ kind }) =>
        kind === 'entry-point' ? { watchFiles: [join(shell.cwd, '.env')] } : undefined,
      );
      build.onEnd(async ({ errors }) => {
        if (errors.length > 0) return shell.warn(buildFault(errors).message);
        await connector
          .restart(outfile)
          .catch((error: unknown) => shell.warn(error instanceof Fault ? error.message : String(error)));
      });
    },
  };
  const buildOptions = nodeBuildOptions({ root: shell.cwd, entry, outfile });
  const builder = await context({ ...buildOptions, plugins: [reload, ...(buildOptions.plugins ?? [])] });
  await builder.watch();
  await ended;
  await builder.dispose();
  await connector.stop();
  rmSync(folder, { recursive: true, force: true });
}
