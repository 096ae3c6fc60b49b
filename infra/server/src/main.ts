import { join } from 'node:path';
import { Fault } from '@fusegate/sdk/contracts';
import { Command } from 'commander';
import { pino } from 'pino';
import manifest from '../../../package.json' with { type: 'json' };
import { readConfig } from './config.ts';
import { start } from './start.ts';

async function serve(): Promise<void> {
  // The launcher holds a channel to us. If it is killed, nobody could stop us, so we go with it.
  process.on('disconnect', () => process.exit(1));
  const config = readConfig(process.env);
  const log = pino({ level: config.logLevel }, process.stderr);
  const stopped = new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
  });
  // This file runs bundled, from `dist/server/`.
  const running = await start(config, { distDir: join(import.meta.dirname, '..'), log, print: console.log });
  await stopped;
  await running[Symbol.asyncDispose]();
}

const program = new Command('fusegate').description(manifest.description).version(manifest.version);
program.command('start').description('serve every role, or those in FUSEGATE_ROLES').action(serve);

try {
  await program.parseAsync();
  process.exit(0);
} catch (error) {
  console.error('fusegate:', error instanceof Fault ? error.message : error);
  process.exit(1);
}
