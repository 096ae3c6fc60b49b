// How every command that talks to Fusegate finds its URL, its credential, its tenant and its server.
import { Option, type Command } from 'commander';
import * as z from 'zod';
import { Fault } from '../contracts/fault.ts';
import { fetchServer, readReply, send, warnIfInsecure, type Platform, type Sending } from './platform-client.ts';
import { readRc, type Rc } from './rc-file.ts';
import {
  API_TOKEN_VARIABLE,
  DEPLOY_TOKEN_VARIABLE,
  findRemote,
  findToken,
  parseRemote,
  parseServerId,
  parseToken,
  readToken,
} from './settings.ts';
import type { Shell } from './shell.ts';

const named = z.object({ id: z.string(), name: z.string() });

export interface ApiOptions {
  url?: string;
  token?: string;
  serverId?: string;
  tenantId?: string;
  json?: boolean;
  allowInsecure?: boolean;
}

export interface Api {
  platform: Platform;
  /** A request under `/api/v1`. Resolves with a successful response whose body is unread. */
  send(path: string, sending?: Sending): Promise<Response>;
  request<Reply>(path: string, schema: z.ZodType<Reply>, sending?: Sending): Promise<Reply>;
  /** Every page of a list. */
  list<Item>(path: string, item: z.ZodType<Item>, query?: Record<string, string>): Promise<Item[]>;
  serverId(): Promise<string>;
  tenantId(): Promise<string>;
}

/** No id that is typed reaches a path unless it is a UUID. */
export function parseId(text: string, what: string): string {
  const { data } = z.uuid().safeParse(text.trim());
  if (data) return data;
  throw new Fault('bad_request', `That is not the id of a ${what}, which is a UUID.`);
}

export function addUrlOptions(command: Command): Command {
  return command
    .addOption(new Option('--url <url>', "Fusegate's URL").env('MCPFUSION_URL'))
    .option('--allow-insecure', 'do not warn about an http: URL');
}

/** `of` says which id the command works on. */
export function addApiOptions(command: Command, of?: 'server' | 'tenant'): Command {
  if (of === 'server') command.addOption(new Option('--server-id <id>', 'the server').env('MCPFUSION_SERVER_ID'));
  if (of === 'tenant') command.addOption(new Option('--tenant-id <id>', 'the tenant').env('MCPFUSION_TENANT_ID'));
  return addUrlOptions(command)
    .option('--token <token>', 'the token to use')
    .option('--json', 'print the result as JSON');
}

/** The project's settings are for its own remote, so another URL gets none of them. */
export function findUrl(shell: Shell, options: ApiOptions): { url: string; rc: Rc } {
  const rc = readRc(shell.cwd);
  // A pipeline whose variable is unset must not fall back on some other installation.
  const url = options.url === undefined ? findRemote(rc) : parseRemote(options.url);
  return { url, rc: url === findRemote(rc) ? rc : {} };
}

async function findCredential(
  shell: Shell,
  { url, rc, flag, isDeploy }: { url: string; rc: Rc; flag: string | undefined; isDeploy: boolean },
): Promise<Omit<Platform, 'url'>> {
  // A pipeline whose variable is unset must not fall back on a credential that may do more.
  if (flag !== undefined) return { token: parseToken(flag, '--token') };
  const deployToken = findToken(shell, rc)?.value;
  if (deployToken && isDeploy) return { token: deployToken };
  const apiToken = readToken(shell.env[API_TOKEN_VARIABLE], API_TOKEN_VARIABLE);
  if (apiToken) return { token: apiToken };
  const { resumeSignIn } = await import('./sign-in.ts');
  const signedIn = await resumeSignIn(shell, url);
  if (signedIn) return signedIn;
  if (deployToken) return { token: deployToken };
  throw new Fault(
    'unauthenticated',
    isDeploy
      ? `No deploy token. Run "mcpfusion login" or "mcpfusion token TOKEN", or set ${DEPLOY_TOKEN_VARIABLE}.`
      : `You are not signed in to ${url}. Run "mcpfusion login", or set ${API_TOKEN_VARIABLE}.`,
  );
}

/** A deploy prefers the project's deploy token to any other credential. For the rest it is the last resort. */
export async function openApi(shell: Shell, options: ApiOptions, { isDeploy = false } = {}): Promise<Api> {
  const { url, rc } = findUrl(shell, options);
  const platform = { url, ...(await findCredential(shell, { url, rc, flag: options.token, isDeploy })) };
  if (!options.allowInsecure) warnIfInsecure(shell, url);

  const api: Api = {
    platform,
    send: (path, sending) => send(platform, `/api/v1${path}`, sending),
    request: async (path, schema, sending) => readReply(platform, await api.send(path, sending), schema),

    async list(path, item, query) {
      const pageSchema = z.object({ items: z.array(item), nextCursor: z.string().nullable() });
      const search = new URLSearchParams({ ...query, limit: '200' });
      const items = [];
      for (;;) {
        const page = await api.request(`${path}?${search.toString()}`, pageSchema);
        items.push(...page.items);
        if (!page.nextCursor) return items;
        search.set('cursor', page.nextCursor);
      }
    },

    async serverId() {
      const given = options.serverId ?? (rc.serverId || undefined);
      if (given !== undefined) return parseServerId(given);
      if (!/^fg_(api|oauth|operator)_/.test(platform.token)) return (await fetchServer(platform)).id;
      throw new Fault('bad_request', 'Name the server with --server-id. "mcpfusion servers list" shows the ids.');
    },

    async tenantId() {
      if (options.tenantId !== undefined) return parseId(options.tenantId, 'tenant');
      const [only, ...others] = await api.list('/tenants', named);
      if (!only) throw new Fault('not_found', 'There is no tenant that you may see.');
      if (others.length === 0) return only.id;
      const choices = [only, ...others].slice(0, 20).map(({ id, name }) => `\n  ${id}  ${name}`);
      throw new Fault('bad_request', `Name the tenant with --tenant-id:${choices.join('')}`);
    },
  };
  return api;
}
