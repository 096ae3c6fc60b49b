// Ends accounts. The database deletes them with their member, server or provider in any case: going through here
// first also records each one, and revokes its tokens at the provider.
import {
  announceEnd,
  decryptTokens,
  recordMishap,
  openClient,
  readProvider,
  reasonOf,
  revokeTokens,
} from '@fusegate/platform/accounts';
import { policyOfTenant, type EgressPolicy } from '@fusegate/platform/egress';
import type { Account, AccountProvider, Prisma, Tx } from '@fusegate/prisma';
import { recordChanges, type Author } from '../audit/change.ts';
import type { Deps } from '../deps.ts';

export type EndedAccount = Account & { provider: AccountProvider; policy: EgressPolicy };

interface Ending {
  actor: Author;
  where: Prisma.AccountWhereInput;
  reason: string;
}

/** Hand the result to `releaseAccounts` once the transaction has committed. */
export async function endAccounts(tx: Tx, { actor, where, reason }: Ending): Promise<EndedAccount[]> {
  // Writing locks them, so these are the tokens that a refresh on another node saved last.
  await tx.account.updateMany({ where, data: { version: { increment: 1 } } });
  const accounts = await tx.account.findMany({ where, include: { provider: true } });
  if (accounts.length === 0) return [];
  await tx.account.deleteMany({ where });
  const changes = accounts.map(({ id: accountId, tenantId, serverId, personId }) => ({
    scope: { actor, tenantId, serverId },
    change: { type: 'account.disconnected', accountId, personId, reason },
  }));
  await recordChanges(tx, changes);
  const ended: EndedAccount[][] = [];
  for (const [tenantId, theirs] of Map.groupBy(accounts, (account) => account.tenantId)) {
    const policy = policyOfTenant(await tx.tenant.findUniqueOrThrow({ where: { id: tenantId } }));
    ended.push(theirs.map((account) => ({ ...account, policy })));
  }
  return ended.flat();
}

async function revoke(deps: Deps, account: EndedAccount): Promise<void> {
  const { tenantId, provider, policy } = account;
  try {
    await revokeTokens(openClient(deps, readProvider(provider), policy), decryptTokens(deps.keyring, account));
  } catch (error) {
    const event = { type: 'account.revocation_failed', reason: reasonOf(error) };
    await deps.db.asTenant(tenantId, (tx) => recordMishap(tx, account, event));
  }
}

/** Resolves once every node has been told. Nobody waits for the provider. */
export async function releaseAccounts(deps: Deps, ended: EndedAccount[]): Promise<void> {
  await Promise.all(ended.map((account) => announceEnd(deps.notices, account)));
  void (async () => {
    for (const account of ended) {
      await revoke(deps, account).catch((err: unknown) => deps.log.error({ err }, 'could not record a revocation'));
    }
  })();
}
