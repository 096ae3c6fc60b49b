import type { Account } from '@fusegate/prisma';
import { readProvider } from './provider.ts';
import { refreshAccount, type RefreshDeps } from './refresh.ts';
import { decryptTokens, hasExpired, isDue } from './tokens.ts';

interface RemoteServer {
  tenantId: string;
  serverId: string;
  url: string;
}

async function findAdminsAccount(
  { db }: RefreshDeps,
  { tenantId, serverId, url }: RemoteServer,
): Promise<Account | null> {
  const row = await db.asTenant(tenantId, (tx) => tx.accountProvider.findUnique({ where: { serverId } }));
  const use = row && readProvider(row).terms.use;
  if (!row || use?.kind !== 'remote' || use.url !== url) return null;
  const admins = await db.unscoped.member.findMany({
    where: { tenantId, role: { in: ['admin', 'owner'] }, person: { disabled: false } },
  });
  const where = { providerId: row.id, personId: { in: admins.map(({ personId }) => personId) } };
  return db.asTenant(tenantId, (tx) => tx.account.findFirst({ where, orderBy: { id: 'asc' } }));
}

/** A remote server's lists are read as the admin who connected first. Nothing when no admin has a working account. */
export async function findListingToken(deps: RefreshDeps, server: RemoteServer): Promise<string | undefined> {
  const { keyring, now } = deps;
  const account = await findAdminsAccount(deps, server);
  if (!account) return undefined;
  const seen = decryptTokens(keyring, account);
  if (!isDue(seen, now())) return seen.access;
  await refreshAccount(deps, account);
  const next = await findAdminsAccount(deps, server);
  if (next?.id !== account.id) return findListingToken(deps, server);
  const tokens = decryptTokens(keyring, next);
  return hasExpired(tokens, now()) ? undefined : tokens.access;
}
