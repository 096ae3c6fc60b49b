import type { Command } from 'commander';
import { addApiOptions, openApi, parseId, type ApiOptions } from '../api.ts';
import { release } from '../releases.ts';
import type { Shell } from '../shell.ts';

export function define(command: Command, shell: Shell): void {
  addApiOptions(command)
    .requiredOption('--from <server-id>', 'the server that runs the bundle')
    .requiredOption('--to <server-id>', 'the server that is to run it too')
    .option('--deployment <id>', 'a deployment of the first server, in place of its active one')
    .action(async (options: ApiOptions & { from: string; to: string; deployment?: string }) => {
      const { from, to, deployment } = options;
      const deploymentId = deployment === undefined ? undefined : parseId(deployment, 'deployment');
      const body = { fromServerId: parseId(from, 'server'), deploymentId };
      const path = `/servers/${parseId(to, 'server')}/promote`;
      await release(shell, await openApi(shell, options), { path, body, options });
    });
}
