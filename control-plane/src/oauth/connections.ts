// A connection is one consent: the OAuth grant, as people and admins see it.
import type { Prisma, Tx } from '@fusegate/prisma';
import { INSTALLATION, recordChange, type Author } from '../audit/change.ts';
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
  const connections = await unscoped.connection.findMany({ where });
  for (const { id, personId, serverId, clientId } of connections) {
    const { count } = await unscoped.connection.deleteMany({ where: { id } });
    if (count === 0) continue;
    const server = serverId ? await unscoped.server.findUnique({ where: { id: serverId } }) : null;
    await recordChange(
      unscoped,
      { actor, tenantId: server?.tenantId ?? INSTALLATION, serverId: server?.id },
      { type: 'connection.ended', connectionId: id, personId, clientId, reason },
    );
  }
  return connections.length;
}
