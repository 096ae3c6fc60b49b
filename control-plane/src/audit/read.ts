import { eventTimeOf } from '@fusegate/platform';
import type { Tx } from '@fusegate/prisma';
import type { Deps } from '../deps.ts';
import { GENESIS_HASH, type Head } from './chain.ts';

export type ReadDeps = Pick<Deps, 'db'>;

export interface Ends extends Head {
  /** The last event that retention has removed, or 0. */
  prunedSeq: number;
  prunedHash: string;
}

interface Block {
  firstSeq: number;
  lastSeq: number;
  /** A line for each. */
  records: string;
}

export async function readHead({ db }: ReadDeps, tenantId: string): Promise<Ends> {
  const row = await db.asTenant(tenantId, (tx) => tx.auditHead.findUniqueOrThrow({ where: { tenantId } }));
  const { seq, hash, prunedSeq, prunedHash } = row;
  return { seq: Number(seq), hash, prunedSeq: Number(prunedSeq), prunedHash: prunedHash ?? GENESIS_HASH };
}

/** Oldest first, from the block that holds the event after `afterSeq`. */
export function readBlocks(
  tx: Tx,
  {
    afterSeq,
    throughSeq = Number.MAX_SAFE_INTEGER,
    maxBlocks,
  }: { afterSeq: number; throughSeq?: number; maxBlocks: number },
): Promise<Block[]> {
  return tx.$queryRaw<Block[]>`
    SELECT first_seq::float8 AS "firstSeq", last_seq::float8 AS "lastSeq", records FROM audit_blocks
    WHERE last_seq > ${afterSeq}::bigint AND last_seq <= ${throughSeq}::bigint ORDER BY last_seq LIMIT ${maxBlocks}`;
}

/** The records that follow `afterSeq`. `pruned` counts those between the two that retention has removed. */
export async function readRecords(
  { db }: ReadDeps,
  tenantId: string,
  afterSeq: number,
  maxBlocks = 8,
): Promise<{ records: string[]; lastSeq: number; pruned: number }> {
  const blocks = await db.asTenant(tenantId, (tx) => readBlocks(tx, { afterSeq, maxBlocks }));
  const gap = (blocks[0]?.firstSeq ?? afterSeq + 1) - (afterSeq + 1);
  return {
    records: blocks.flatMap(({ records }) => records.split('\n')).slice(Math.max(-gap, 0)),
    lastSeq: blocks.at(-1)?.lastSeq ?? afterSeq,
    pruned: Math.max(gap, 0),
  };
}

/** The `seq` that every kept event at or after `time` follows. Nodes seal out of step, so an earlier event may follow it too. */
export async function findSeqBefore({ db }: ReadDeps, tenantId: string, time: Date): Promise<number> {
  const [found] = await db.asTenant(
    tenantId,
    (tx) => tx.$queryRaw<{ seq: bigint; records: string | null }[]>`
      SELECT coalesce(block.first_seq - 1, head.seq) AS seq, block.records FROM audit_heads head LEFT JOIN LATERAL (
        SELECT first_seq, records FROM audit_blocks
        WHERE last_seq >= coalesce((SELECT min(first_seq) FROM audit_spans WHERE newest >= ${time}), head.spanned_seq + 1)
          AND newest >= ${time}
        ORDER BY last_seq LIMIT 1
      ) block ON true`,
  );
  const text = time.toISOString();
  const earlier = found?.records?.split('\n').filter((record) => eventTimeOf(record) < text) ?? [];
  return Number(found?.seq ?? 0) + earlier.length;
}
