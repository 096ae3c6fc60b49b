import { once } from 'node:events';
import { Option, type Command } from 'commander';
import * as z from 'zod';
import { Fault } from '../../contracts/fault.ts';
import { addApiOptions, openApi, parseId, type Api, type ApiOptions } from '../api.ts';
import { report, toTable } from '../output.ts';
import type { Shell } from '../shell.ts';

const OPERATORS_LOG = '00000000-0000-0000-0000-000000000000';
const DEFAULT_LIMIT = 50;
const MAX_PAGE = 1000;
const DOWNLOAD_MS = 6 * 3_600_000;
const UNIT_MS = { m: 60_000, h: 3_600_000, d: 86_400_000 };

const FILTERS = {
  type: ['--type <type>', 'such as tool.call or token.created'],
  serverId: ['--server-id <id>', 'on this server'],
  tool: ['--tool <name>', 'as tools/list spells it'],
  principalId: ['--principal-id <id>', 'by this token, person or JWT subject'],
  tokenId: ['--token-id <id>', 'by or about this token or OAuth connection'],
  address: ['--address <ip>', 'from this client address'],
  outcome: ['--outcome <outcome>', 'such as ok, tool_error or rate_limited'],
  callId: ['--call-id <id>', 'of this call'],
} as const;

interface LogOptions extends ApiOptions {
  since?: string;
  until?: string;
  operator?: boolean;
}

type SearchOptions = LogOptions & Partial<Record<keyof typeof FILTERS | 'limit' | 'cursor' | 'format', string>>;

const pageSchema = z.object({ items: z.array(z.record(z.string(), z.unknown())), nextCursor: z.string().nullable() });
type Event = z.infer<typeof pageSchema>['items'][number];

function addLogOptions(command: Command): Command {
  return addApiOptions(command, 'tenant')
    .option('--operator', "as the operator: your own log or, with --tenant-id, a tenant's even if it is deleted")
    .option('--since <time>', 'a date, an ISO time, or an age such as 15m, 2h or 7d')
    .option('--until <time>', 'the same; not included');
}

function toTime(text: string | undefined): string | undefined {
  const [, count, unit] = /^(\d{1,5})([mhd])$/.exec(text ?? '') ?? [];
  if (unit !== 'm' && unit !== 'h' && unit !== 'd') return text;
  return new Date(Math.max(Date.now() - Number(count) * UNIT_MS[unit], 0)).toISOString();
}

function toQuery({ since, until }: LogOptions, more: Record<string, string | undefined> = {}): string {
  const entries = Object.entries({ ...more, since: toTime(since), until: toTime(until) });
  return new URLSearchParams(entries.filter((entry): entry is [string, string] => entry[1] !== undefined)).toString();
}

async function findLog(api: Api, { operator, tenantId }: LogOptions): Promise<string> {
  if (!operator) return `/tenants/${await api.tenantId()}/audit`;
  return `/audit/logs/${tenantId === undefined ? OPERATORS_LOG : parseId(tenantId, 'tenant')}`;
}

/** The bytes go out as they came, since a signature covers them. */
async function download(api: Api, path: string): Promise<void> {
  const { body } = await api.send(path, { signal: AbortSignal.timeout(DOWNLOAD_MS) });
  // As when `head` has had enough.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') console.error(error.message);
    process.exit(error.code === 'EPIPE' ? 0 : 1);
  });
  try {
    for await (const chunk of body ?? []) if (!process.stdout.write(chunk)) await once(process.stdout, 'drain');
  } catch (cause) {
    throw new Fault('unavailable', 'The download broke off, so the output is not complete. Try again.', { cause });
  }
}

/** A caller chose some of this text, so it may neither start a line nor reorder one. */
function toCell(value: unknown): string {
  if (typeof value !== 'string' && typeof value !== 'number') return '-';
  const escape = (char: string): string => `\\u{${char.codePointAt(0)?.toString(16)}}`;
  return String(value)
    .slice(0, 60)
    .replace(/[\p{C}\u2028\u2029]/gu, escape);
}

function describe(events: Event[]): string {
  if (events.length === 0) return 'No event matches.';
  const who = ({ name, id, kind }: Event): unknown => name ?? id ?? kind;
  return toTable(events, {
    SEQ: ({ seq }) => toCell(seq),
    TIME: ({ time }) => toCell(time),
    TYPE: ({ type }) => toCell(type),
    PRINCIPAL: ({ principal }) => toCell(who(Object(principal))),
    SUBJECT: ({ tool, name, host, email }) => toCell(tool ?? name ?? host ?? email),
    OUTCOME: ({ outcome }) => toCell(outcome),
    CALL: ({ callId }) => toCell(callId),
  });
}

async function search(shell: Shell, options: SearchOptions): Promise<void> {
  const { format, limit } = options;
  if (limit !== undefined && !/^[1-9]\d{0,11}$/.test(limit))
    throw new Fault('bad_request', '--limit takes a number above 0.');
  const api = await openApi(shell, options);
  const path = `${await findLog(api, options)}/events`;
  const query = toQuery(options, Object.fromEntries(Object.entries(options).filter(([name]) => name in FILTERS)));
  if (format) return download(api, `${path}/download?${query}&format=${format}${limit ? `&limit=${limit}` : ''}`);

  const wanted = Number(limit ?? DEFAULT_LIMIT);
  const items: Event[] = [];
  let nextCursor = options.cursor ?? null;
  do {
    const paging = toQuery(
      {},
      { limit: String(Math.min(wanted - items.length, MAX_PAGE)), cursor: nextCursor ?? undefined },
    );
    const page = await api.request(`${path}?${query}&${paging}`, pageSchema);
    items.push(...page.items);
    nextCursor = page.nextCursor;
  } while (nextCursor && items.length < wanted);
  const more = nextCursor ? `\nFor older events, add --cursor ${nextCursor}` : '';
  report(shell, options, { items, nextCursor }, describe(items) + more);
}

export function defineSearch(command: Command, shell: Shell): void {
  addLogOptions(command.description('find events, newest first'));
  for (const [flags, description] of Object.values(FILTERS)) command.option(flags, description);
  const format = new Option('--format <format>', 'print every match as a file').choices(['csv', 'ndjson']);
  command
    .option('--limit <count>', `at most this many; ${DEFAULT_LIMIT} unless --format is given`)
    .option('--cursor <cursor>', 'go on from an earlier page')
    .addOption(format.conflicts(['json', 'cursor']))
    .action((options) => search(shell, options));
}

export function defineExport(command: Command, shell: Shell): void {
  addLogOptions(command.description('print the signed log, or a period of it, as NDJSON')).action(async (options) => {
    const api = await openApi(shell, options);
    await download(api, `${await findLog(api, options)}/export?${toQuery(options)}`);
  });
}
