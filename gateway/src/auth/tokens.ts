// Reads the tokens that Fusegate itself issued. The cache reads one again every few seconds while it is in use,
// which is when its last use is noted: the call path does nothing for that.
import { createBatcher, type Log } from '@fusegate/platform';
import type { Database, Token } from '@fusegate/prisma';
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

function toPass(token: Token, serverId: string): Pass {
  const { id, name, tenantId, inUrl } = token;
  const endsAtMs = token.revokedAt ? 0 : (token.expiresAt?.getTime() ?? Infinity);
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

/** Tokens that are asked for together are read in one statement, and their use is noted in another. */
export function createAgentTokenLoader(deps: TokenDeps): (digest: string) => Promise<Pass | undefined> {
  const { unscoped } = deps.db;
  const read = createBatcher((_, digests: string[]) => unscoped.token.findMany({ where: { digest: { in: digests } } }));
  // It waits for no lock, so it cannot deadlock with a change to several tokens. The next read tries again.
  const save = createBatcher(
    (_, ids: string[]) => unscoped.$executeRaw`
      UPDATE tokens SET last_used_at = ${new Date(deps.now())}
      WHERE id IN (SELECT id FROM tokens WHERE id = ANY(${ids}::uuid[]) FOR NO KEY UPDATE SKIP LOCKED)`,
  );
  return async (digest) => {
    const token = (await read('', digest).answer).find((row) => row.digest === digest);
    if (token?.kind !== 'agent' || !token.serverId) return undefined;
    const pass = toPass(token, token.serverId);
    noteUse(deps, { lastUsedAt: token.lastUsedAt, endsAtMs: pass.endsAtMs }, () => save('', token.id).answer);
    return pass;
  };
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
