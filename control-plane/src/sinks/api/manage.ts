// A token goes in and never comes out: no answer, event or log line holds one.
import { randomUUIDv7 } from 'node:crypto';
import type { Prisma, Sink, SinkKind, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type * as z from 'zod';
import { notFound, type TenantScope } from '../../access/guard.ts';
import { requireAllowedUrl } from '../../api/allowed-url.ts';
import { recordChange } from '../../audit/change.ts';
import { findSeqBefore } from '../../audit/read.ts';
import type { Deps } from '../../deps.ts';
import { endpointOfSink } from '../address.ts';
import { warnSink, type Reason } from '../interrupt.ts';
import { loadSinkPolicy, revisionOf, tokenPlace } from '../open.ts';
import { createWebhookSecret } from '../signed-webhook.ts';
import type { changesSchema, newSinkSchema } from './shapes.ts';

const MAX_SINKS = 10;

export type SinkScope = TenantScope & { sinkId: string };

export async function findSink(tx: Tx, id: string): Promise<Sink> {
  const sink = await tx.sink.findUnique({ where: { id } });
  if (!sink) throw notFound('sink');
  return sink;
}

/** Gives the URL as it is stored, and its host. */
export async function checkUrl(
  { db, egress }: Deps,
  { tenantId, kind, url }: { tenantId: string; kind: SinkKind; url: string },
): Promise<{ url: string; host: string }> {
  const endpoint = endpointOfSink(kind, url);
  await requireAllowedUrl(egress, await loadSinkPolicy(db, tenantId), endpoint);
  return { url: new URL(url).href, host: `${endpoint.host}:${endpoint.port}` };
}

function encryptToken(
  { keyring }: Deps,
  sink: Sink | Prisma.SinkCreateManyInput,
  token?: string | null,
): Sink['ciphertext'] {
  // Syslog has nowhere to put one.
  return token && sink.kind !== 'syslog' ? keyring.encrypt(tokenPlace(sink), token) : null;
}

export async function createSink(
  deps: Deps,
  scope: TenantScope,
  { kind, format, from, ...given }: z.output<typeof newSinkSchema>,
): Promise<{ sink: Sink; secret?: string }> {
  const { tenantId } = scope;
  const { url, host } = await checkUrl(deps, { tenantId, kind, url: given.url });
  const secret = kind === 'webhook' && !given.token ? createWebhookSecret() : undefined;
  const seq = await findSeqBefore(deps, tenantId, from ?? new Date(0));
  const name = given.name ?? kind;
  const data = { id: randomUUIDv7(), tenantId, name, kind, format, url, deliveredSeq: seq, checkpointSeq: seq };
  const ciphertext = encryptToken(deps, data, given.token ?? secret);
  const sink = await deps.db.asTenant(tenantId, async (tx) => {
    await tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtext(${`sinks of ${tenantId}`}))`;
    if ((await tx.sink.count()) >= MAX_SINKS) {
      throw new Fault('conflict', `A log may have ${MAX_SINKS} sinks. Delete one first.`);
    }
    // Only the host, since some services put a secret in the path. `format` is a number in a checkpoint, and an
    // index gives each name one type.
    await recordChange(tx, scope, {
      type: 'sink.created',
      sinkId: data.id,
      name,
      kind,
      sinkFormat: format,
      host,
      from,
    });
    return tx.sink.create({ data: { ...data, ciphertext } });
  });
  await deps.notices.announce(sink.id);
  return { sink, secret };
}

/** Applies a change to the sink as it was read, and has it tried at once. */
async function revise(
  { db, notices }: Deps,
  sink: Sink,
  change: (tx: Tx) => Promise<Prisma.SinkUpdateManyMutationInput>,
): Promise<Sink> {
  const { id, revision } = sink;
  const revised = await db.asTenant(sink.tenantId, async (tx) => {
    const data = { ...(await change(tx)), revision: revision + 1, failures: 0, retryAt: null, retrySeq: null };
    const [row] = await tx.sink.updateManyAndReturn({ where: { id, revision }, data });
    if (!row) throw new Fault('conflict', 'The sink was changed meanwhile. Try again.');
    return row;
  });
  await notices.announce(revisionOf(sink));
  return revised;
}

export async function changeSink(deps: Deps, scope: SinkScope, changes: z.output<typeof changesSchema>): Promise<Sink> {
  const { tenantId, sinkId } = scope;
  const { token, url: givenUrl, ...plain } = changes;
  const sink = await deps.db.asTenant(tenantId, (tx) => findSink(tx, sinkId));
  const isMoving = givenUrl !== undefined && URL.parse(givenUrl)?.href !== sink.url;
  if (isMoving && sink.ciphertext && token === undefined) {
    throw new Fault('bad_request', 'Changing the URL needs the token again, so that it cannot be sent elsewhere.');
  }
  if (token === null && sink.kind === 'webhook') throw new Fault('bad_request', 'token: a webhook needs its secret.');
  const moved = isMoving ? await checkUrl(deps, { tenantId, kind: sink.kind, url: givenUrl }) : undefined;
  const url = moved?.url ?? sink.url;
  const ciphertext = token === undefined ? undefined : encryptToken(deps, { ...sink, url }, token);
  const reasons: Reason[] = [];
  if (plain.enabled === false) reasons.push('paused');
  if (moved) reasons.push('moved');
  else if (token !== undefined) reasons.push('token_changed');
  if (plain.format && plain.format !== sink.format) reasons.push('format_changed');
  const wasWarned = reasons.length > 0 ? await warnSink(deps, sink, { actor: scope.actor, reasons }) : undefined;
  return revise(deps, sink, async (tx) => {
    const recorded = { ...plain, host: moved?.host, tokenChanged: token === undefined ? undefined : true };
    await recordChange(tx, scope, { type: 'sink.updated', sinkId, changes: recorded, wasWarned });
    return { ...plain, url, ciphertext };
  });
}

/** Only ever moves the cursor back: a replay must not be a way to keep events from a sink. */
export async function replaySink(deps: Deps, scope: SinkScope, from: Date): Promise<Sink> {
  const { tenantId, sinkId } = scope;
  const sink = await deps.db.asTenant(tenantId, (tx) => findSink(tx, sinkId));
  const wasWarned = await warnSink(deps, sink, { actor: scope.actor, reasons: ['replayed'] });
  const seq = Math.min(await findSeqBefore(deps, tenantId, from), Number(sink.deliveredSeq));
  return revise(deps, sink, async (tx) => {
    await tx.sinkRejection.deleteMany({ where: { sinkId, firstSeq: { gt: seq } } });
    await recordChange(tx, scope, { type: 'sink.replayed', sinkId, from, wasWarned });
    return { deliveredSeq: seq, checkpointSeq: Math.min(seq, Number(sink.checkpointSeq)) };
  });
}

export async function deleteSink(deps: Deps, scope: SinkScope): Promise<void> {
  const { db, notices } = deps;
  const { actor, tenantId, sinkId } = scope;
  const found = await db.asTenant(tenantId, (tx) => findSink(tx, sinkId));
  const wasWarned = await warnSink(deps, found, { actor, reasons: ['deleted'] });
  const deleted = await db.asTenant(tenantId, async (tx) => {
    const sink = await findSink(tx, sinkId);
    await tx.sink.deleteMany({ where: { id: sinkId } });
    await recordChange(tx, scope, { type: 'sink.deleted', sinkId, name: sink.name, kind: sink.kind, wasWarned });
    return sink;
  });
  await notices.announce(revisionOf(deleted));
}
