import type { Deps } from '../deps.ts';
import { formatCheckpoint, type Head } from './chain.ts';
import { sealPage } from './seal.ts';

/** Short, because calls in embedded mode wait for the one connection while a page is read. */
const PAGE_EVENTS = 1000;
const CATCH_UP_MS = 10_000;

async function* readLines({ db, keyring, now }: Deps, tenantId: string, head: Head): AsyncGenerator<string> {
  for (let after = 0; after < head.seq; after += PAGE_EVENTS) {
    const through = Math.min(after + PAGE_EVENTS, head.seq);
    const [page] = await db.asTenant(
      tenantId,
      (tx) => tx.$queryRaw<{ lines: string | null }[]>`
        SELECT string_agg(record, E'\\n' ORDER BY seq) AS lines FROM audit_events
        WHERE tenant_id = ${tenantId}::uuid AND seq > ${after} AND seq <= ${through}`,
    );
    if (page?.lines) yield `${page.lines}\n`;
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
