import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import type { Command } from 'commander';
import type * as z from 'zod';
import { Fault } from '../../contracts/fault.ts';
import { callReportSchema, logPageSchema, type LogEntry } from '../../contracts/logs.ts';
import { addApiOptions, openApi, parseId, type ApiOptions } from '../api.ts';
import { describeCall, describeEntry, toJsonLine } from '../logs-text.ts';
import type { Shell } from '../shell.ts';

const PAGE_LINES = 200;
const POLL_MS = 500;

interface LogsOptions extends ApiOptions {
  call?: string;
  lines: string;
  follow: boolean;
}

/** Asks for a path under one server. */
type Read = <Reply>(path: string, schema: z.ZodType<Reply>) => Promise<Reply>;

export function define(command: Command, shell: Shell): void {
  addApiOptions(command, 'server')
    .option('--call <id>', 'explain one call')
    .option('-n, --lines <count>', 'start with this many earlier lines', '50')
    .option('--no-follow', 'exit after the earlier lines')
    .action((options) => logs(shell, options));
}

async function logs(shell: Shell, options: LogsOptions): Promise<void> {
  const callId = options.call === undefined ? undefined : parseId(options.call, 'call');
  if (!/^\d{1,5}$/.test(options.lines)) throw new Fault('bad_request', '--lines takes a number from 0 to 99999.');
  const api = await openApi(shell, options);
  const serverId = await api.serverId();
  const read: Read = (path, schema) => api.request(`/servers/${serverId}/${path}`, schema);
  // As when `head` has had enough.
  process.stdout.on('error', () => process.exit());
  if (callId) {
    const report = await read(`calls/${callId}`, callReportSchema);
    return shell.print(options.json ? toJsonLine(report) : describeCall({ ...report, logs: report.logs.map(plain) }));
  }

  const print = (entry: LogEntry): void => shell.print(options.json ? toJsonLine(entry) : describeEntry(plain(entry)));
  const count = Number(options.lines);
  const latest = await readLatest(read, Math.max(count, 1));
  latest.slice(0, count).toReversed().forEach(print);
  if (latest.length === 0) console.error(options.follow ? 'Nothing is logged yet. Waiting.' : 'Nothing is logged.');
  if (options.follow) await follow(shell, read, { after: latest[0]?.id ?? 0, print });
}

/** Connectors colour their output by habit. Without this, each colour would show as an escape. */
function plain(entry: LogEntry): LogEntry {
  return { ...entry, text: stripVTControlCharacters(entry.text) };
}

/** Newest first. */
async function readLatest(read: Read, count: number): Promise<LogEntry[]> {
  const entries: LogEntry[] = [];
  let from = '';
  while (entries.length < count) {
    const limit = Math.min(count - entries.length, PAGE_LINES);
    const { items, nextCursor } = await read(`logs?limit=${limit}${from}`, logPageSchema);
    entries.push(...items);
    if (nextCursor === null) break;
    from = `&cursor=${encodeURIComponent(nextCursor)}`;
  }
  return entries;
}

/** Outlasts a restart, and misses no line over it. A token that is revoked ends it. */
async function follow(
  shell: Shell,
  read: Read,
  { after, print }: { after: number; print: (entry: LogEntry) => void },
): Promise<never> {
  let isAway = false;
  for (;;) {
    try {
      const { items } = await read(`logs?limit=${PAGE_LINES}&after=${after}`, logPageSchema);
      items.toReversed().forEach(print);
      after = items[0]?.id ?? after;
      isAway = false;
      if (items.length === PAGE_LINES) continue;
    } catch (error) {
      if (!(error instanceof Fault) || error.code !== 'unavailable') throw error;
      if (!isAway) shell.warn(`${error.message} Still trying.`);
      isAway = true;
    }
    await sleep(POLL_MS);
  }
}
