import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { Command, Option } from 'commander';
import { Fault } from '../contracts/fault.ts';
import { SDK_ROOT } from '../installation.ts';
import { create } from './create.ts';
import { deploy } from './deploy.ts';
import { remote } from './remote.ts';
import type { Shell } from './shell.ts';
import { token } from './token.ts';

/** Some of what is printed comes from a server or a connector, which must not be able to drive the terminal. */
function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, '');
}

function shell({ cwd = '.' }: { cwd?: string }): Shell {
  return {
    cwd: resolve(cwd),
    env: process.env,
    print: (text) => console.log(printable(text)),
    warn: (text) => console.error(`Warning: ${printable(text)}`),
  };
}

const { version }: { version: string } = JSON.parse(readFileSync(join(SDK_ROOT, 'package.json'), 'utf8'));
const program = new Command('mcpfusion')
  .description('Create MCP connectors and deploy them to Fusegate.')
  .version(version);

function command(usage: string, description: string): Command {
  return program.command(usage).description(description).option('--cwd <directory>', 'work in this directory');
}

command('create <name>', 'start a project in ./<name>')
  .addOption(new Option('--vector <vector>', 'what to start from').choices(['vanilla']).default('vanilla'))
  .option('-y, --yes', 'accept the defaults')
  .action((name, options) => create(shell(options), name, options));

command('remote [url]', 'set or show where this project deploys')
  .option('--server-id <id>', 'the server to deploy to')
  .option('--token <token>', "the server's deploy token")
  .action((url, options) => remote(shell(options), url, options));

command('token [token]', 'save, show or clear the deploy token')
  .option('--clear', 'remove the saved token')
  .option('--allow-insecure', 'do not warn about an http: URL')
  .action((value, options) => token(shell(options), value, options));

command('deploy', 'bundle the connector and upload it')
  .option('--server <path>', 'the entry file (default: src/server.ts)')
  .option('--token <token>', "the server's deploy token")
  .option('--allow-insecure', 'do not warn about an http: URL')
  .addOption(new Option('--no-marketplace').hideHelp())
  .action((options) => deploy(shell(options), options));

try {
  await program.parseAsync();
} catch (error) {
  // A system error, such as a directory that cannot be written, already names its cause and its path.
  if (!(error instanceof Fault || (error instanceof Error && 'syscall' in error))) throw error;
  console.error(printable(error.message));
  process.exitCode = 1;
}
