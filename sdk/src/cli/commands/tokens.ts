import { Option, type Command } from 'commander';
import * as z from 'zod';
import { addApiOptions, openApi, parseId, type ApiOptions } from '../api.ts';
import { report, toMinute, toTable } from '../output.ts';
import { collect, type Shell } from '../shell.ts';

const time = z.string().nullable();
const tokenSchema = z.looseObject({
  id: z.string(),
  name: z.string(),
  kind: z.string(),
  expiresAt: time,
  revokedAt: time,
  lastUsedAt: time,
});
const createdSchema = tokenSchema.extend({ token: z.string(), warnings: z.array(z.string()).optional() });

interface CreateOptions extends ApiOptions {
  kind: string;
  tool?: string[];
  readOnly?: boolean;
  inUrl?: boolean;
  expiresAt?: string;
}

function show(shell: Shell, options: ApiOptions, created: z.infer<typeof createdSchema>): void {
  for (const warning of created.warnings ?? []) shell.warn(warning);
  report(
    shell,
    options,
    created,
    `Made the ${created.kind} token ${created.id}. It is shown only this once:\n${created.token}`,
  );
}

export function define(command: Command, shell: Shell): void {
  addApiOptions(command.command('list', { isDefault: true }).description("list a server's tokens"), 'server').action(
    async (options: ApiOptions) => {
      const api = await openApi(shell, options);
      const tokens = await api.list(`/servers/${await api.serverId()}/tokens`, tokenSchema);
      const table = toTable(tokens, {
        ID: ({ id }) => id,
        KIND: ({ kind }) => kind,
        'LAST USED': ({ lastUsedAt }) => toMinute(lastUsedAt),
        EXPIRES: ({ revokedAt, expiresAt }) => (revokedAt ? 'revoked' : toMinute(expiresAt)),
        NAME: ({ name }) => name,
      });
      report(
        shell,
        options,
        tokens,
        tokens.length > 0 ? table : 'No tokens. Make one with "mcpfusion tokens create NAME".',
      );
    },
  );

  addApiOptions(command.command('create <name>').description('create an agent or deploy token'), 'server')
    .addOption(new Option('--kind <kind>', 'what it is for').choices(['agent', 'deploy']).default('agent'))
    .option('--tool <pattern>', 'a tool that it may call; repeat for more (default: all)', collect)
    .option('--read-only', 'only tools that change nothing')
    .option('--in-url', 'for a client that cannot set headers')
    .option('--expires-at <time>', 'such as 2030-01-31T00:00:00Z')
    .action(async (name: string, options: CreateOptions) => {
      const { kind, tool: tools, readOnly, inUrl, expiresAt } = options;
      const api = await openApi(shell, options);
      const body = { name, kind, tools, readOnly, inUrl, expiresAt };
      show(shell, options, await api.request(`/servers/${await api.serverId()}/tokens`, createdSchema, { body }));
    });

  addApiOptions(
    command.command('rotate <token-id>').description('replace a token; the old one works for an hour more'),
  ).action(async (id: string, options: ApiOptions) => {
    const api = await openApi(shell, options);
    show(shell, options, await api.request(`/tokens/${parseId(id, 'token')}/rotate`, createdSchema, { body: {} }));
  });

  addApiOptions(command.command('revoke <token-id>').description('end a token now')).action(
    async (id: string, options: ApiOptions) => {
      const api = await openApi(shell, options);
      await api.send(`/tokens/${parseId(id, 'token')}`, { method: 'DELETE' });
      report(shell, options, { id, revoked: true }, 'Revoked.');
    },
  );
}
