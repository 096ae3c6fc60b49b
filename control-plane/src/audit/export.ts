import type { Prisma } from '@fusegate/prisma';
import type { Deps } from '../deps.ts';
import { formatCheckpoint, type Head } from './chain.ts';
import { sealPage } from './seal.ts';

/** Few, because calls in embedded mode wait for the one connection while they are read. */
const BLOCKS_AT_ONCE = 8;
const CATCH_UP_MS = 10_000;

async function* readLines({ db, keyring, now }: Deps, tenantId: string, head: Head): AsyncGenerator<string> {
  for (let after: bigint | undefined = 0n; after !== undefined;) {
    const where: Prisma.AuditBlockWhereInput = { lastSeq: { gt: after, lte: head.seq } };
    const blocks = await db.asTenant(tenantId, (tx) =>
      tx.auditBlock.findMany({
        where,
        select: { lastSeq: true, records: true },
        orderBy: { lastSeq: 'asc' },
        take: BLOCKS_AT_ONCE,
      }),
    );
    for (const { records } of blocks) yield `${records}\n`;
    after = blocks.at(-1)?.lastSeq;
  }
  yield `${formatCheckpoint(keyring, { tenantId, head, time: new Date(now()) })}\n`;
}

/** Seals what is waiting first, so that a call answered before the export began is in it. */
export async function exportLog(deps: Deps, tenantId: string): Promise<AsyncGenerator<string>> {
  const untilMs = deps.now() + CATCH_UP_MS;
  try {
    while ((await sealPage(deps, tenantId, 'wait')) && deps.now() < untilMs);
  } catch (error) {
    deps.log.warn({ err: error, tenantId }, 'exporting without the events that are not sealed yet');
  }
  return readLines(deps, tenantId, await readHead(deps, tenantId));
}

export async function readHead({ db }: Deps, tenantId: string): Promise<Head> {
  const { seq, hash } = await db.asTenant(tenantId, (tx) => tx.auditHead.findUniqueOrThrow({ where: { tenantId } }));
  return { seq: Number(seq), hash };
}
