import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Fault } from '@fusegate/sdk/contracts';
import { Command, Option } from 'commander';
import { pino } from 'pino';
import manifest from '../../../package.json' with { type: 'json' };
import { reset, type ResetOptions } from './admin.ts';
import { defineBackupCommands } from './backup/commands.ts';
import { readConfig } from './config.ts';
import { doctor } from './doctor/doctor.ts';
import { drainOnSignal, untilAborted } from './drain.ts';
import { addKeyCommands } from './keys/command.ts';
import { start } from './start.ts';

// This file runs bundled, from `dist/server/`.
const distDir = join(import.meta.dirname, '..');

async function serve(): Promise<void> {
  // The launcher holds a channel to us. If it is killed, nobody could stop us, so we go with it.
  process.on('disconnect', () => process.exit(1));
  // The live heap is small, so by default V8 would mark all of it several times a second under load.
  setFlagsFromString('--heap-growing-percent=200');
  const config = readConfig(process.env);
  const log = pino({ level: config.logLevel }, process.stderr);
  const drain = drainOnSignal(config.drain, log);
  const running = await start(config, { distDir, log, print: console.log, drain });
  await untilAborted(drain.closing);
  await running[Symbol.asyncDispose]();
}

const program = new Command('fusegate').description(manifest.description).version(manifest.version);
program.command('start').description('serve every role, or those in FUSEGATE_ROLES').action(serve);
program
  .command('doctor')
  .description('check the settings, stores, master key and walls, changing nothing')
  .action(() => doctor(process.env, distDir));
addKeyCommands(program, () => readConfig(process.env), distDir);
program
  .command('admin')
  .description('look after the installation from its machine')
  .command('reset')
  .description("recover a lost operator's account")
  .option('--email <address>', 'the account, where there are several operators')
  .addOption(new Option('--token', 'replace the generated operator token instead').conflicts('email'))
  .action(async (options: ResetOptions) => console.log(await reset(readConfig(process.env), distDir, options)));
defineBackupCommands(program, distDir, () => readConfig(process.env));

try {
  await program.parseAsync();
  process.exit(0);
} catch (error) {
  console.error('fusegate:', error instanceof Fault ? error.message : error);
  process.exit(1);
}
