import type { Command } from 'commander';
import * as z from 'zod';
import { Fault } from '../../contracts/fault.ts';
import { addApiOptions, openApi, parseId, type Api, type ApiOptions } from '../api.ts';
import { deploymentSchema, release } from '../releases.ts';
import type { Shell } from '../shell.ts';

async function findPrevious(api: Api, server: string): Promise<string> {
  const { activeDeploymentId: id } = await api.request(server, z.object({ activeDeploymentId: z.string().nullable() }));
  const previous =
    id && (await api.request(`${server}/deployments/${parseId(id, 'deployment')}`, deploymentSchema)).baseId;
  if (previous) return previous;
  throw new Fault('conflict', 'This server has no earlier deployment.');
}

export function define(command: Command, shell: Shell): void {
  addApiOptions(command, 'server')
    .argument('[deployment-id]', 'by default, the one that served before the active one')
    .action(async (id: string | undefined, options: ApiOptions) => {
      const api = await openApi(shell, options);
      const server = `/servers/${await api.serverId()}`;
      const deploymentId = id === undefined ? await findPrevious(api, server) : parseId(id, 'deployment');
      await release(shell, api, { path: `${server}/rollback`, body: { deploymentId }, options });
    });
}
