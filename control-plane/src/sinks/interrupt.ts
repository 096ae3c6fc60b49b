// Whoever can silence a SIEM must not do so unseen. The log's own event comes too late for that sink, so it is told
// beforehand. A sink that does not answer holds nothing up: an admin must be able to mend or remove it.
import { setTimeout as sleep } from 'node:timers/promises';
import { formatEvent } from '@fusegate/platform';
import type { Sink } from '@fusegate/prisma';
import type { Actor } from '../access/actor.ts';
import { principalOf } from '../audit/change.ts';
import { catchUp } from '../audit/seal.ts';
import type { Deps } from '../deps.ts';
import { sendAside } from './aside.ts';

const WARNING_MS = 3000;
const DRAIN_MS = 10_000;
const POLL_MS = 100;

export type Reason =
  'paused' | 'moved' | 'token_changed' | 'format_changed' | 'replayed' | 'deleted' | 'tenant_deleted';

interface Interruption {
  actor: Actor;
  reasons: Reason[];
}

/** Waits for the sink's own job, so that events still come in order. */
async function drain(deps: Deps, { id, tenantId }: Sink): Promise<void> {
  const { db, now } = deps;
  const untilMs = now() + DRAIN_MS;
  await catchUp(deps, tenantId, DRAIN_MS);
  const { seq } = await db.unscoped.auditHead.findUniqueOrThrow({ where: { tenantId } });
  const isBehind = { id, enabled: true, failures: 0, deliveredSeq: { lt: seq } };
  while (now() < untilMs && (await db.unscoped.sink.count({ where: isBehind })) > 0) await sleep(POLL_MS);
}

/**
 * Call it before the change. The warning goes ahead of any backlog, which a replay could make as long as the log.
 * Resolves with whether the sink took it. One that is paused is sent nothing.
 */
export async function warnSink(deps: Deps, sink: Sink, { actor, reasons }: Interruption): Promise<boolean> {
  if (!sink.enabled) return false;
  const { id: sinkId, tenantId } = sink;
  const event = formatEvent({ type: 'sink.interrupting', tenantId, principal: principalOf(actor), sinkId, reasons });
  const problem = await sendAside(deps, sink, event, AbortSignal.timeout(WARNING_MS));
  if (problem === undefined) await drain(deps, sink);
  return problem === undefined;
}

export async function warnSinksOfTenant(
  deps: Deps,
  { actor, tenantId }: { actor: Actor; tenantId: string },
): Promise<void> {
  const sinks = await deps.db.asTenant(tenantId, (tx) => tx.sink.findMany());
  await Promise.all(sinks.map((sink) => warnSink(deps, sink, { actor, reasons: ['tenant_deleted'] })));
}
