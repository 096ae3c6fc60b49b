import type { Command } from 'commander';
import type { Shell } from '../shell.ts';
import { defineExport, defineSearch } from './read-commands.ts';
import { defineVerify } from './verify-command.ts';

export function define(command: Command, shell: Shell): void {
  defineSearch(command.command('search'), shell);
  defineExport(command.command('export'), shell);
  defineVerify(command.command('verify'), shell);
}
