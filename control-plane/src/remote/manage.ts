import { setTimeout as sleep } from 'node:timers/promises';
import { openAddress, withhold, type Address } from '@fusegate/platform/remote';
import type { Remote, Server, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import type { ServerScope, TenantScope } from '../access/guard.ts';
import { showUrl } from '../access/shown-url.ts';
import { timeSchema } from '../api/shapes.ts';
import { recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { loadManifest, lockServer } from '../releases/release.ts';
import { checkAddress, toColumns, type RemoteBody } from './address.ts';
import { nextCheck, refreshRemote } from './refresh.ts';

/** For which a request waits on an upstream. The check itself goes on. */
const PATIENCE_MS = 5000;

export const remoteSchema = z.object({
  url: z.string().describe('Without its query and, except for an admin, its path'),
  headerNames: z.array(z.string()),
  status: z
    .enum(['connecting', 'ok', 'changed', 'failing'])
    .describe('"changed" while it offers something other than what is approved'),
  error: z.string().nullable().describe('Why the last check failed'),
  protocolVersion: z.string().nullable(),
  checkedAt: timeSchema.nullable(),
  withheldTools: z.array(z.string()).describe('Approved, but since removed or changed in schema or hints'),
  warnings: z.array(z.string()),
});

async function findRemote(tx: Tx, serverId: string): Promise<Remote> {
  const row = await tx.remote.findUnique({ where: { serverId } });
  if (!row) throw new Fault('conflict', 'This is not a remote server.');
  return row;
}

export function describeRemote(
  { db }: Deps,
  { actor, tenantId, serverId }: ServerScope,
): Promise<z.output<typeof remoteSchema>> {
  return db.asTenant(tenantId, async (tx) => {
    const row = await findRemote(tx, serverId);
    const { activeDeploymentId: activeId } = await tx.server.findUniqueOrThrow({ where: { id: serverId } });
    const { seenDeploymentId: seenId } = row;
    const seen = seenId ? await loadManifest(tx, seenId) : undefined;
    const approved = activeId && activeId !== seenId ? await loadManifest(tx, activeId) : undefined;
    const served = new Set(approved && withhold(approved, seen).tools);
    const settled = seenId === activeId ? 'ok' : 'changed';
    return {
      ...row,
      url: showUrl(actor, row.url),
      status: row.error ? 'failing' : seenId ? settled : 'connecting',
      withheldTools: approved?.tools.filter((tool) => !served.has(tool)).map(({ listing }) => listing.name) ?? [],
      warnings: seen?.warnings ?? [],
    };
  });
}

export async function checkNow(deps: Deps, scope: ServerScope): Promise<void> {
  await deps.db.asTenant(scope.tenantId, (tx) => findRemote(tx, scope.serverId));
  const checking = refreshRemote(deps, scope);
  checking.catch((err: unknown) =>
    deps.log.error({ err, serverId: scope.serverId }, 'could not check a remote server'),
  );
  await Promise.race([checking, sleep(PATIENCE_MS, undefined, { ref: false })]);
}

/** An upstream that cannot be reached does not keep its server from being made. */
export async function createRemoteServer(
  deps: Deps,
  { scope, remote }: { scope: TenantScope; remote: RemoteBody },
  create: (setUp: (tx: Tx, scope: ServerScope) => Promise<void>) => Promise<Server>,
): Promise<Server> {
  const { tenantId } = scope;
  const address = await checkAddress(deps, tenantId, remote);
  const { id } = await create(async (tx, made) => {
    const { serverId } = made;
    await tx.server.update({ where: { id: serverId }, data: { kind: 'remote' } });
    const columns = toColumns(deps, made, address);
    await tx.remote.create({ data: { tenantId, serverId, ...columns, dueAt: nextCheck(deps.now(), 1) } });
    await recordAddress(tx, made, address);
  });
  await checkNow(deps, { ...scope, serverId: id });
  return deps.db.asTenant(tenantId, (tx) => tx.server.findUniqueOrThrow({ where: { id } }));
}

/** A URL's path can hold a key too. */
function recordAddress(tx: Tx, scope: ServerScope, { url, headers }: Address): Promise<void> {
  return recordChange(tx, scope, { type: 'remote.set', origin: new URL(url).origin, headers: Object.keys(headers) });
}

export async function changeRemote(deps: Deps, scope: ServerScope, changes: Partial<RemoteBody>): Promise<void> {
  const { db, keyring, notices, now } = deps;
  const { tenantId, serverId } = scope;
  const before = await db.asTenant(tenantId, (tx) => findRemote(tx, serverId));
  const old = openAddress(keyring, before);
  const address = await checkAddress(deps, tenantId, { ...old, ...changes });
  const hasMoved = address.url !== old.url;
  // Else whoever may change the URL could read the secrets, by having them sent to a server of their own.
  if (hasMoved && !changes.headers && before.headerNames.length > 0)
    throw new Fault('bad_request', 'headers: must be given again with a new url. Send {} for none.');

  await db.asTenant(tenantId, async (tx) => {
    await lockServer(tx, serverId);
    const unchecked = {
      error: null,
      failures: 0,
      dueAt: nextCheck(now(), 1),
      ...(hasMoved && { seenDeploymentId: null }),
    };
    const data = { ...toColumns(deps, scope, address), ...unchecked };
    const { count } = await tx.remote.updateMany({ where: { serverId, version: before.version }, data });
    if (count === 0) throw new Fault('conflict', 'Somebody has just changed this. Look at it, then try again.');
    await recordAddress(tx, scope, address);
  });
  await notices.announce(serverId);
}
