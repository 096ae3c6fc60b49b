import { Option, type Command } from 'commander';
import * as z from 'zod';
import { Fault } from '../../contracts/fault.ts';
import { addApiOptions, openApi, type ApiOptions } from '../api.ts';
import { report, toTable } from '../output.ts';
import type { Shell } from '../shell.ts';

const text = z.string();
const serverSchema = z.looseObject({ id: text, name: text, url: text, enabled: z.boolean(), approval: text });

function describe({ id, name, url, enabled, approval }: z.infer<typeof serverSchema>): string {
  return `Name      ${name}\nId        ${id}\nURL       ${url}\nEnabled   ${enabled ? 'yes' : 'no'}\nApproval  ${approval}`;
}

export function define(command: Command, shell: Shell): void {
  addApiOptions(command.command('list', { isDefault: true }).description("list a tenant's servers"), 'tenant')
    .option('--search <text>', 'only those with this in their name')
    .action(async (options: ApiOptions & { search?: string }) => {
      const api = await openApi(shell, options);
      const servers = await api.list(`/tenants/${await api.tenantId()}/servers`, serverSchema, {
        search: options.search ?? '',
      });
      const table = toTable(servers, {
        ID: ({ id }) => id,
        ENABLED: ({ enabled }) => (enabled ? 'yes' : 'no'),
        APPROVAL: ({ approval }) => approval,
        NAME: ({ name }) => name,
      });
      report(
        shell,
        options,
        servers,
        servers.length > 0 ? table : 'No servers. Make one with "mcpfusion servers create NAME".',
      );
    });

  addApiOptions(command.command('create <name>').description('create a server'), 'tenant').action(
    async (name: string, options: ApiOptions) => {
      const api = await openApi(shell, options);
      const server = await api.request(`/tenants/${await api.tenantId()}/servers`, serverSchema, { body: { name } });
      report(
        shell,
        options,
        server,
        `${describe(server)}\n\nDeploy to it with "mcpfusion deploy --server-id ${server.id}".`,
      );
    },
  );

  addApiOptions(command.command('show').description('show a server'), 'server').action(async (options: ApiOptions) => {
    const api = await openApi(shell, options);
    const server = await api.request(`/servers/${await api.serverId()}`, serverSchema);
    report(shell, options, server, describe(server));
  });

  addApiOptions(command.command('update').description('change a server'), 'server')
    .option('--name <name>', 'rename it')
    .addOption(
      new Option('--approval <which>', 'which deployments wait for a second person').choices(['off', 'risky', 'all']),
    )
    .addOption(new Option('--enable', 'let agents call it').conflicts('disable'))
    .option('--disable', 'refuse every call')
    .action(async (options: ApiOptions & { name?: string; approval?: string; enable?: true; disable?: true }) => {
      const body = {
        name: options.name,
        approval: options.approval,
        enabled: options.disable ? false : options.enable,
      };
      if (Object.values(body).every((value) => value === undefined)) {
        throw new Fault('bad_request', 'Say what to change: --name, --approval, --enable or --disable.');
      }
      const api = await openApi(shell, options);
      const server = await api.request(`/servers/${await api.serverId()}`, serverSchema, { method: 'PATCH', body });
      report(shell, options, server, describe(server));
    });
}
