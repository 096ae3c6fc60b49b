import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { isDatabaseDown } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { Option, type Command } from 'commander';
import type { Config } from '../config.ts';
import { backUp } from './backup.ts';
import { restore, type Tokens } from './restore.ts';

const ANSWERS = new Map<string, Tokens>([
  ['revoke', 'revoked'],
  ['keep', 'kept'],
]);

/** Either answer can do harm, so there is no default. */
async function askAboutTokens(backupTime: string): Promise<Tokens> {
  const risk = `A token that was revoked after ${backupTime} would work again.`;
  if (process.stdin.isTTY) {
    console.error(`${risk}
  revoke  ends every token and OAuth connection, so each client needs a new one
  keep    leaves them working`);
    using terminal = createInterface({ input: process.stdin, output: process.stderr, prompt: 'revoke or keep? ' });
    terminal.prompt();
    for await (const line of terminal) {
      const answer = ANSWERS.get(line.trim().toLowerCase());
      if (answer) return answer;
      terminal.prompt();
    }
  }
  throw new Fault('bad_request', `${risk} Say --revoke-tokens or --keep-tokens. Nothing was changed.`);
}

/** A full disk or a lost database is the operator's to put right, and needs no stack. */
function explain(cause: unknown): never {
  const isOutside = cause instanceof Error && ('syscall' in cause || 'severity' in cause || isDatabaseDown(cause));
  throw isOutside ? new Fault('unavailable', `Stopped, and kept nothing: ${cause.message}.`, { cause }) : cause;
}

export function defineBackupCommands(program: Command, distDir: string, readConfig: () => Config): void {
  program
    .command('backup')
    .description('write everything but the master key to a new file, while serving or not')
    .argument('<file>')
    .action(async (file) => {
      const stopping = new AbortController();
      for (const name of ['SIGINT', 'SIGTERM']) {
        process.once(name, () => stopping.abort(new Fault('cancelled', 'Stopped, and kept nothing.')));
      }
      console.log(await backUp(readConfig(), { distDir, path: resolve(file), signal: stopping.signal }).catch(explain));
    });
  program
    .command('restore')
    .description('fill an empty database or data directory from a backup')
    .argument('<file>')
    .option('--revoke-tokens', 'revoke every token and OAuth connection, as some may have been revoked since')
    .addOption(new Option('--keep-tokens', 'leave them working').conflicts('revokeTokens'))
    .action(async (file, flags: { revokeTokens?: true; keepTokens?: true }) => {
      const given = (flags.revokeTokens && 'revoked') ?? (flags.keepTokens && 'kept');
      const decide = async (backupTime: string): Promise<Tokens> => given ?? askAboutTokens(backupTime);
      console.log(await restore(readConfig(), { distDir, path: resolve(file), decide }).catch(explain));
    });
}
