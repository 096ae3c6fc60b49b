// The stored and exported format, described in docs/audit-format.md. Logs that exist depend on every byte of it.
import { hash as digest } from 'node:crypto';

export const GENESIS_HASH = '0'.repeat(64);

export interface Head {
  seq: number;
  hash: string;
}

/** Ends each event with its `seq`, and a `hash` over the hash before it and all of the record before that field. */
export function extendChain(head: Head, events: string[]): { records: string[]; head: Head } {
  let { seq, hash } = head;
  const records = events.map((event) => {
    const covered = `${event.slice(0, -1)},"seq":${++seq}`;
    hash = digest('sha256', hash + covered);
    return `${covered},"hash":"${hash}"}`;
  });
  return { records, head: { seq, hash } };
}

/** The head of the chain that ends with this record. */
export function headOf(record: string): Head {
  const seqAt = record.lastIndexOf(',"seq":') + ',"seq":'.length;
  return { seq: Number.parseInt(record.slice(seqAt)), hash: record.slice(-66, -2) };
}
