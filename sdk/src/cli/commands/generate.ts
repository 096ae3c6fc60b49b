import type { Command } from 'commander';
import { addContractOptions } from '../contract-options.ts';
import { generate } from '../generate.ts';
import type { Shell } from '../shell.ts';

export function define(command: Command, shell: Shell): void {
  addContractOptions(command)
    .option('--force', 'overwrite generated files that were edited by hand')
    .action((options) => generate(shell, options));
}
