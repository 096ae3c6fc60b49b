import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { Fault } from '../contracts/fault.ts';
import { SDK_ROOT } from '../installation.ts';
import { printJson } from './output.ts';
import { createShell, printable, type Shell } from './shell.ts';

/** A command's file. `define` gives the command its arguments, options, action and any subcommands. */
interface CommandModule {
  define(command: Command, shell: Shell): void;
}

/** Only the command that runs is loaded. */
const COMMANDS: Record<string, [summary: string, load: () => Promise<CommandModule>]> = {
  create: ['start a project', () => import('./commands/create.ts')],
  generate: ['refresh src/generated/ from the contract', () => import('./commands/generate.ts')],
  dev: ['serve the project here, and reload it on save', () => import('./commands/dev.ts')],
  test: ["run the project's tests", () => import('./commands/test.ts')],
  lock: ['write or check mcpfusion.lock', () => import('./commands/lock.ts')],
  remote: ['set or show where the project deploys', () => import('./commands/remote.ts')],
  token: ['save, show or clear the deploy token', () => import('./commands/token.ts')],
  deploy: ['bundle the connector and upload it', () => import('./commands/deploy.ts')],
  deployments: ['list, compare, approve or reject deployments', () => import('./commands/deployments.ts')],
  rollback: ['serve an earlier deployment again', () => import('./commands/rollback.ts')],
  promote: ["deploy another server's very bundle", () => import('./commands/promote.ts')],
  logs: ["follow a server's log, or explain one call", () => import('./commands/logs.ts')],
  login: ['sign in to Fusegate', () => import('./commands/login.ts')],
  logout: ['end that sign-in', () => import('./commands/logout.ts')],
  servers: ['list, create or change servers', () => import('./commands/servers.ts')],
  tokens: ["list, create or revoke a server's tokens", () => import('./commands/tokens.ts')],
  secrets: ["list, set or delete a server's secrets", () => import('./commands/secrets.ts')],
  audit: ['search, export or verify the audit log', () => import('./audit/command.ts')],
  connect: ['connect a stdio-only MCP client to a server', () => import('./connect/command.ts')],
  upgrade: ["renew the project's copy of the SDK", () => import('./commands/upgrade.ts')],
};

const { version }: { version: string } = JSON.parse(readFileSync(join(SDK_ROOT, 'package.json'), 'utf8'));
let wantsJson = false;
const program = new Command('mcpfusion')
  .description('Create MCP connectors and deploy them to Fusegate.')
  .version(version)
  .option('--cwd <directory>', 'work in this directory')
  .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
  .hook('preSubcommand', (_program, command) => load(command))
  .hook('preAction', (_program, command) => void (wantsJson = command.getOptionValue('json') === true));
for (const [name, [summary]] of Object.entries(COMMANDS)) program.command(name).description(summary);

async function load(command: Command): Promise<void> {
  const module = await COMMANDS[command.name()]?.[1]();
  module?.define(command, createShell(program.opts<{ cwd?: string }>().cwd));
}

try {
  // Commander would answer "help NAME" without running the hook, and so without that command's options.
  const args = process.argv.slice(2);
  await program.parseAsync(args[0] === 'help' ? [...args.slice(1), '--help'] : args, { from: 'user' });
} catch (error) {
  // A system error, such as a directory that cannot be written, already names its cause and its path.
  if (!(error instanceof Fault || (error instanceof Error && 'syscall' in error))) throw error;
  console.error(printable(error.message));
  if (wantsJson) printJson({ code: error instanceof Fault ? error.code : 'internal', message: error.message });
  process.exitCode = 1;
}
