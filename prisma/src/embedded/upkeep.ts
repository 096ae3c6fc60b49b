// PGlite has no background processes, so this does the work of autovacuum and the checkpointer. Each step holds the
// only connection, and is kept short by coming often.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pool } from 'pg';
import { isBeingCopied } from './copy.ts';

const POLL_MS = 500;
const VACUUM_AFTER_WAL_BYTES = 4 * 2 ** 20;
/** Bounds the log on disk, and what a restart after a crash has to replay. */
const CHECKPOINT_AFTER_WAL_BYTES = 32 * 2 ** 20;
/** A backup that hangs must not fill the disk. */
const MAX_WAL_BYTES_WHILE_COPIED = 2 ** 30;

const WAL_POSITION = `
  SELECT (pg_current_wal_lsn() - '0/0')::float8 AS written, (redo_lsn - '0/0')::float8 AS checkpointed
  FROM pg_control_checkpoint()`;

// A crash resets the counters, so the outbox, which must stay small, does not depend on them.
const DUE_TABLES = `
  SELECT oid::regclass::text AS name, stale FROM (
    SELECT oid,
      pg_stat_get_mod_since_analyze(oid) > 1000 + reltuples / 2 AND relkind = 'r' AS stale,
      relname = 'audit_outbox'
        OR pg_stat_get_dead_tuples(oid) > 50 + reltuples / 5
        OR pg_stat_get_ins_since_vacuum(oid) > 10000
        OR age(relfrozenxid) > 100000000 AS untidy
    FROM pg_class WHERE relkind IN ('r', 'm')
  ) tables WHERE stale OR untidy`;

/** Gives the function that stops it. */
export function startUpkeep(pool: Pool, dataDir: string, onError: (error: Error) => void): () => Promise<void> {
  const stopping = new AbortController();
  let vacuumedAt = 0;

  async function tend(): Promise<void> {
    const [wal] = (await pool.query<{ written: number; checkpointed: number }>(WAL_POSITION)).rows;
    if (!wal) return;
    if (wal.written - vacuumedAt > VACUUM_AFTER_WAL_BYTES) {
      vacuumedAt = wal.written;
      for (const { name, stale } of (await pool.query<{ name: string; stale: boolean }>(DUE_TABLES)).rows) {
        // Freezing now spares a pass over the whole table later. PostgreSQL has quoted the name.
        await pool.query(`VACUUM (FREEZE, ANALYZE ${stale}) ${name}`);
      }
    }
    const walBytes = wal.written - wal.checkpointed;
    if (walBytes <= CHECKPOINT_AFTER_WAL_BYTES) return;
    if (walBytes > MAX_WAL_BYTES_WHILE_COPIED || !isBeingCopied(dataDir)) await pool.query('CHECKPOINT');
  }

  async function loop(): Promise<void> {
    while (await sleep(POLL_MS, true, { signal: stopping.signal }).catch(() => false)) await tend().catch(onError);
  }

  const running = loop();
  return () => {
    stopping.abort();
    return running;
  };
}
