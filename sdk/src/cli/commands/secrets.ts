// A value is never an argument, where other processes and the shell's history would see it, and is never printed.
import { isUtf8 } from 'node:buffer';
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import * as z from 'zod';
import { Fault } from '../../contracts/fault.ts';
import { addApiOptions, openApi, type ApiOptions } from '../api.ts';
import { report, toMinute, toTable } from '../output.ts';
import { collect, type Shell } from '../shell.ts';

const secretSchema = z.looseObject({
  name: z.string(),
  seal: z
    .object({ hosts: z.array(z.string()), header: z.string().optional(), query: z.string().optional() })
    .nullable(),
  updatedAt: z.string(),
});
const offerSchema = z.object({ credentials: z.array(z.object({ name: z.string(), missing: z.boolean() })) });

interface SetOptions extends ApiOptions {
  host?: string[];
  header?: string;
  query?: string;
}

function parseName(name: string): string {
  if (/^\w+$/.test(name)) return name;
  throw new Fault('bad_request', 'A name has only letters, digits and "_". The value goes on standard input.');
}

/** Without the byte order mark and the last line end, which editors and `echo` add. */
async function readValue(shell: Shell, name: string): Promise<string> {
  if (shell.ask) return shell.ask(`Value of ${name} (not shown): `, { isHidden: true });
  const bytes = await buffer(process.stdin);
  if (!isUtf8(bytes) || bytes.includes(0))
    throw new Fault('bad_request', 'The value on standard input is not UTF-8 text.');
  return new TextDecoder().decode(bytes).replace(/\r?\n$/, '');
}

export function define(command: Command, shell: Shell): void {
  addApiOptions(
    command.command('list', { isDefault: true }).description("list the names of a server's secrets"),
    'server',
  ).action(async (options: ApiOptions) => {
    const api = await openApi(shell, options);
    const server = `/servers/${await api.serverId()}`;
    const [secrets, offer] = await Promise.all([
      api.list(`${server}/secrets`, secretSchema),
      api.request(`${server}/offer`, offerSchema),
    ]);
    for (const { name, missing } of offer.credentials) if (missing) shell.warn(`${name} is required, and not set.`);
    const table = toTable(secrets, {
      NAME: ({ name }) => name,
      UPDATED: ({ updatedAt }) => toMinute(updatedAt),
      'SEALED TO': ({ seal }) => seal?.hosts.join(', ') ?? '-',
    });
    report(
      shell,
      options,
      secrets,
      secrets.length > 0 ? table : 'No secrets. Set one with "mcpfusion secrets set NAME".',
    );
  });

  addApiOptions(command.command('set <name>').description('set a secret to what standard input holds'), 'server')
    .option('--host <host>', 'seal it to this host; repeat for more', collect)
    .option('--header <name>', 'the header that carries a sealed secret (default: Authorization)')
    .option('--query <name>', 'the query parameter that carries it instead')
    .action(async (name: string, options: SetOptions) => {
      const api = await openApi(shell, options);
      const secrets = `/servers/${await api.serverId()}/secrets`;
      const path = `${secrets}/${parseName(name)}`;
      const value = await readValue(shell, name);
      if (!value.trim()) throw new Fault('bad_request', 'The value is empty, so nothing was set.');
      const { host: hosts, header, query } = options;
      const { seal } = (await api.list(secrets, secretSchema)).find((secret) => secret.name === name) ?? {};
      // A new value must not unseal a secret by leaving out an option. A connection string brings its own host.
      const isKept = !(hosts ?? header ?? query) && (seal?.header ?? seal?.query);
      const body = { value, ...(isKept ? seal : { hosts, header, query }) };
      report(shell, options, await api.request(path, secretSchema, { method: 'PUT', body }), `Set ${name}.`);
    });

  addApiOptions(command.command('delete <name>').description('delete a secret'), 'server').action(
    async (name: string, options: ApiOptions) => {
      const api = await openApi(shell, options);
      await api.send(`/servers/${await api.serverId()}/secrets/${parseName(name)}`, { method: 'DELETE' });
      report(shell, options, { name, deleted: true }, `Deleted ${name}.`);
    },
  );
}
