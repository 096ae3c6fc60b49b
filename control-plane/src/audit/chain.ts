// The stored and exported format, described in docs/audit.md. Logs that exist depend on every byte of it.
import { hash as digest } from 'node:crypto';
import type { Keyring } from '@fusegate/platform';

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

/** The signature covers all of the line before that field. */
export function formatCheckpoint(
  keyring: Keyring,
  { tenantId, head, time }: { tenantId: string; head: Head; time: Date },
): string {
  const fields = { type: 'checkpoint', format: 1, tenantId, size: head.seq, head: head.hash, time };
  const covered = JSON.stringify(fields).slice(0, -1);
  return `${covered},"signature":"${keyring.signCheckpoint(covered)}"}`;
}
