// In our own format a record is passed on as the bytes that were sealed, without being parsed.
import { hash } from 'node:crypto';
import { eventIdOf, eventTimeOf } from '@fusegate/platform';
import type { Sink, SinkFormat } from '@fusegate/prisma';
import { headOf } from '../audit/chain.ts';
import { signCheckpoint, type SigningDeps } from '../audit/checkpoint.ts';
import { readRecords } from '../audit/read.ts';
import type { Entry } from './channel.ts';
import { toOcsf } from './ocsf.ts';

/** A block of a quiet log holds an event or two, so one full batch can take many reads. */
const ENOUGH_RECORDS = 1000;
const BLOCKS_AT_ONCE = 16;
/** A quote inside a string is escaped, so no caller's text can match. */
const TYPE = /"type":"([\w.]+)"/;

function inFormat(entry: Entry, format: SinkFormat): Entry {
  return format === 'ocsf' ? { ...entry, json: toOcsf(entry) } : entry;
}

export function toEntry(json: string, format: SinkFormat): Entry {
  return inFormat(
    { id: eventIdOf(json), time: eventTimeOf(json), type: TYPE.exec(json)?.[1] ?? 'event', json },
    format,
  );
}

export async function readEntries(
  deps: SigningDeps,
  { tenantId, format }: Sink,
  afterSeq: number,
): Promise<{ firstSeq: number; entries: Entry[] }> {
  let page = await readRecords(deps, tenantId, afterSeq, BLOCKS_AT_ONCE);
  const { records, pruned } = page;
  while (page.records.length > 0 && records.length < ENOUGH_RECORDS) {
    page = await readRecords(deps, tenantId, page.lastSeq, BLOCKS_AT_ONCE);
    if (page.pruned > 0) break;
    records.push(...page.records);
  }
  return { firstSeq: afterSeq + pruned + 1, entries: records.map((record) => toEntry(record, format)) };
}

export async function readCheckpoint(deps: SigningDeps, sink: Sink, seq: number): Promise<Entry | undefined> {
  const { records, pruned } = await readRecords(deps, sink.tenantId, seq - 1, 1);
  if (!records[0] || pruned > 0) return undefined;
  const json = await signCheckpoint(deps, sink.tenantId, headOf(records[0]));
  const id = `checkpoint-${hash('sha256', json).slice(0, 32)}`;
  return inFormat({ id, time: new Date(deps.now()).toISOString(), type: 'checkpoint', json }, sink.format);
}
