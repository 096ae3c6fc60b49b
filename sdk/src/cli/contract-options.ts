import type { Command } from 'commander';
import { collect } from './shell.ts';

/** The options that `create` and `generate` share. */
export function addContractOptions(command: Command): Command {
  return command
    .option('--from <file>', 'the OpenAPI document or Prisma schema')
    .option('--tag <tag>', 'only operations with this tag (repeatable)', collect)
    .option('--tenant-field <name>', 'the field that is taken from the caller, never from the agent')
    .option('--no-tenant-field', 'the data has no tenants')
    .option('--shared <model>', 'a Prisma model that every tenant may read (repeatable)', collect);
}
