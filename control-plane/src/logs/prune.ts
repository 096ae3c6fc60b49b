import type { Database } from '@fusegate/prisma';
import { expiryOf } from './read.ts';

const BLOCKS_AT_ONCE = 200;

/** Frees the room of expired lines and captures, in short statements. */
export async function pruneLogs({ db, now }: { db: Database; now: () => number }): Promise<void> {
  const where = { createdAt: { lt: expiryOf(now()) } };
  let count;
  do ({ count } = await db.unscoped.logBlock.deleteMany({ where, limit: BLOCKS_AT_ONCE }));
  while (count === BLOCKS_AT_ONCE);
}
