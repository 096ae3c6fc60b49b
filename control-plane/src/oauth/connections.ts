// A connection is one consent: the OAuth grant, as people and admins see it.
import type { Prisma, Tx } from '@fusegate/prisma';
import { INSTALLATION, recordChanges, type Author } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import type { SignedIn } from '../people/sessions.ts';

export const CONNECTION_SECONDS = 30 * 86_400;
const LAST_USE_STEP_MS = 60_000;

export async function isConnectionLive({ db, now }: Deps, id: string | undefined): Promise<boolean> {
  const live = { expiresAt: { gt: new Date(now()) }, person: { disabled: false } };
  return id !== undefined && (await db.unscoped.connection.count({ where: { id, ...live } })) > 0;
}

/** The person behind an access token whose audience is the admin API. A server's token finds nobody. */
export async function findConnected({ db, now }: Deps, digest: string): Promise<SignedIn | undefined> {
  const expiresAt = { gt: new Date(now()) };
  const token = await db.unscoped.oauthRecord.findUnique({
    where: {
      model_digest: { model: 'AccessToken', digest },
      expiresAt,
      connection: { serverId: null, expiresAt, person: { disabled: false } },
    },
    select: { connection: { include: { person: true } } },
  });
  if (!token?.connection) return undefined;
  const { id, person, providerId, signedInAt, lastUsedAt } = token.connection;
  if (now() - Number(lastUsedAt) > LAST_USE_STEP_MS) {
    await db.unscoped.connection.updateMany({ where: { id }, data: { lastUsedAt: new Date(now()) } });
  }
  return { person, providerId, signedInAt };
}

export async function toServersOf(unscoped: Tx, tenantId: string): Promise<Prisma.ConnectionWhereInput> {
  const servers = await unscoped.server.findMany({ where: { tenantId }, select: { id: true } });
  return { serverId: { in: servers.map(({ id }) => id) } };
}

/** Resolves with how many there were. Once it has committed, announce an id that they all depend on. */
export async function endConnections(
  unscoped: Tx,
  { actor, where, reason }: { actor: Author; where: Prisma.ConnectionWhereInput; reason: string },
): Promise<number> {
  // Writing locks them, so of two transactions that end the same one, only the first finds it.
  const connections = await unscoped.connection.updateManyAndReturn({ where, data: { expiresAt: new Date(0) } });
  if (connections.length === 0) return 0;
  await unscoped.connection.deleteMany({ where: { id: { in: connections.map(({ id }) => id) } } });

  const servers = await unscoped.server.findMany({
    where: { id: { in: [...new Set(connections.flatMap(({ serverId }) => serverId ?? []))] } },
    select: { id: true, tenantId: true },
  });
  const places = new Map<string | null, { tenantId: string; serverId: string }>(
    servers.map(({ id, tenantId }) => [id, { tenantId, serverId: id }]),
  );
  const changes = connections.map(({ id, personId, serverId, clientId }) => ({
    scope: { actor, tenantId: INSTALLATION, ...places.get(serverId) },
    change: { type: 'connection.ended', connectionId: id, personId, clientId, reason },
  }));
  await recordChanges(unscoped, changes);
  return connections.length;
}
