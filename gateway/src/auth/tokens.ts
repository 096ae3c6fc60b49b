// Reads the tokens that Fusegate itself issued. The cache reads one again every few seconds while it is in use,
// which is when its last use is noted: the call path does nothing for that.
import type { Log } from '@fusegate/platform';
import type { Database } from '@fusegate/prisma';
import * as z from 'zod';
import { compileGrant } from '../policy/grants.ts';
import { readLimit } from '../policy/limits.ts';
import { compileEntries, type Pass } from './agent.ts';

const LAST_USE_STEP_MS = 60_000;
const patternsSchema = z.array(z.string()).nullable();

interface TokenDeps {
  db: Database;
  now: () => number;
  log: Log;
}

function noteUse(
  { now, log }: TokenDeps,
  { lastUsedAt, endsAtMs }: { lastUsedAt: Date | null; endsAtMs: number },
  save: (data: { lastUsedAt: Date }) => Promise<unknown>,
): void {
  if (endsAtMs <= now() || now() - Number(lastUsedAt) < LAST_USE_STEP_MS) return;
  save({ lastUsedAt: new Date(now()) }).catch((err: unknown) => log.warn({ err }, "could not note a token's use"));
}

export async function loadAgentToken(deps: TokenDeps, digest: string): Promise<Pass | undefined> {
  const { unscoped } = deps.db;
  const token = await unscoped.token.findUnique({ where: { digest } });
  if (token?.kind !== 'agent' || !token.serverId) return undefined;
  const { id, name, tenantId, serverId, inUrl, lastUsedAt } = token;
  const endsAtMs = token.revokedAt ? 0 : (token.expiresAt?.getTime() ?? Infinity);
  noteUse(deps, { lastUsedAt, endsAtMs }, (data) => unscoped.token.updateMany({ where: { id }, data }));
  const agent = {
    principal: { kind: 'token', id, name, tenantId } as const,
    serverId,
    serverKey: `${tenantId}/${serverId}`,
    tokenId: id,
    mayCall: compileGrant({ patterns: patternsSchema.parse(token.tools), readOnly: token.readOnly }),
    limits: readLimit('token', token),
  };
  return { agent, endsAtMs, inUrl, isListed: true, dependsOn: [id] };
}

/** A token for the admin API has no server, and finds nothing here. */
export async function loadOAuthToken(deps: TokenDeps, digest: string): Promise<Pass | undefined> {
  const { db } = deps;
  const token = await db.unscoped.oauthRecord.findUnique({
    where: { model_digest: { model: 'AccessToken', digest } },
    select: { expiresAt: true, connection: { include: { person: { include: { identities: true } } } } },
  });
  const connection = token?.connection;
  const serverId = connection?.serverId;
  const server = serverId && (await db.unscoped.server.findUnique({ where: { id: serverId } }));
  if (!token || !server) return undefined;

  const { tenantId } = server;
  const { id, person, providerId, lastUsedAt } = connection;
  // Groups count only when their provider vouched for this sign-in: a password would keep them for ever.
  const groups = person.identities.find((identity) => identity.providerId === providerId)?.groups ?? [];
  const { isMember, entries } = await db.asTenant(tenantId, async (tx) => ({
    isMember: (await tx.member.count({ where: { personId: person.id } })) > 0,
    entries: await tx.accessEntry.findMany({
      where: { serverId, OR: [{ personId: person.id }, { providerId, group: { in: groups } }] },
    }),
  }));
  const endsAtMs = isMember && !person.disabled ? Math.min(Number(token.expiresAt), Number(connection.expiresAt)) : 0;
  noteUse(deps, { lastUsedAt, endsAtMs }, (data) => db.unscoped.connection.updateMany({ where: { id }, data }));
  const agent = {
    principal: { kind: 'person', id: person.id, name: person.name, email: person.email, groups, tenantId } as const,
    serverId,
    serverKey: `${tenantId}/${serverId}`,
    connectionId: id,
    providerId,
    mayCall: compileEntries(entries),
    limits: [],
  };
  const dependsOn = [id, person.id, serverId, tenantId, ...(providerId ? [providerId] : [])];
  return { agent, endsAtMs, inUrl: false, isListed: entries.length > 0, dependsOn };
}
