// Refreshes an account once, however many nodes ask: they take turns under a lease, and whoever finds that the account
// has moved on leaves it be. A refresh token may work only once, so nothing that a caller does interrupts this.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Account, Database, Tx } from '@fusegate/prisma';
import * as oidc from 'openid-client';
import { formatEvent } from '../audit/event.ts';
import { loadTenantPolicy } from '../egress/policy.ts';
import type { Lease } from '../leases/in-memory.ts';
import type { Log } from '../log.ts';
import type { Notices } from '../topics.ts';
import { openClient, readTokens, reasonOf, resourceOf, revokeTokens, type ClientDeps } from './client.ts';
import { readProvider } from './provider.ts';
import { announceEnd, decryptTokens, encryptTokens, noticeOf, type Tokens } from './tokens.ts';

/** The second is GitHub's word for the first, and the third Slack's. */
const GRANT_ENDED = ['invalid_grant', 'bad_refresh_token', 'invalid_refresh_token'];
const SAVE_TRIES = 900;
const SAVE_PAUSE_MS = 1000;

export interface RefreshDeps extends ClientDeps {
  db: Database;
  lease: Lease;
  notices: Notices;
  log: Log;
}

/** For an event that no principal caused. */
export async function recordMishap(tx: Tx, account: Account, event: { type: string; reason: string }): Promise<void> {
  const { id: accountId, tenantId, serverId, personId } = account;
  const events = formatEvent({ type: event.type, tenantId, serverId, accountId, personId, reason: event.reason });
  await tx.auditOutbox.createMany({ data: { tenantId, events } });
}

async function end({ db, notices }: RefreshDeps, account: Account, reason: string): Promise<void> {
  await db.asTenant(account.tenantId, async (tx) => {
    const { count } = await tx.account.deleteMany({ where: { id: account.id, version: account.version } });
    if (count > 0) await recordMishap(tx, account, { type: 'account.disconnected', reason });
  });
  await announceEnd(notices, account);
}

/** Outlasts an outage of the database, since these tokens exist nowhere else. False when the account is gone. */
async function save({ db, keyring, now, log }: RefreshDeps, account: Account, tokens: Tokens): Promise<boolean> {
  const { id, tenantId, version } = account;
  const data = { tokens: encryptTokens(keyring, account, tokens), version: version + 1, refreshedAt: new Date(now()) };
  for (let tries = 1; ; tries++) {
    try {
      return (await db.asTenant(tenantId, (tx) => tx.account.updateMany({ where: { id }, data }))).count > 0;
    } catch (error) {
      if (tries === SAVE_TRIES) throw error;
      if (tries === 1) log.error({ err: error, accountId: id }, "could not save an account's new tokens yet");
      await sleep(SAVE_PAUSE_MS, undefined, { ref: false });
    }
  }
}

async function refreshAlone(deps: RefreshDeps, { id, tenantId, version }: Account): Promise<string | undefined> {
  const { db, keyring, now } = deps;
  const account = await db.asTenant(tenantId, (tx) =>
    tx.account.findUnique({ where: { id, version }, include: { provider: true } }),
  );
  if (!account) return undefined;
  const previous = decryptTokens(keyring, account);
  if (!previous.refresh) return end(deps, account, 'expired').then(() => undefined);

  const provider = readProvider(account.provider);
  const client = openClient(deps, provider, await loadTenantPolicy(db, tenantId));
  const askedAtMs = now();
  let tokens: Tokens;
  try {
    tokens = readTokens(
      await oidc.refreshTokenGrant(client, previous.refresh, resourceOf(provider)),
      askedAtMs,
      previous,
    );
  } catch (error) {
    const reason = reasonOf(error);
    if (GRANT_ENDED.includes(reason)) return end(deps, account, 'invalid_grant').then(() => undefined);
    await db.asTenant(tenantId, (tx) => recordMishap(tx, account, { type: 'account.refresh_failed', reason }));
    return reason;
  }
  if (await save(deps, account, tokens)) return undefined;
  // Whoever disconnected it meanwhile could revoke only the old tokens. A new account may share the provider's grant.
  const { serverId, personId } = account;
  const successors = await db.asTenant(tenantId, (tx) => tx.account.count({ where: { serverId, personId } }));
  if (successors === 0) await revokeTokens(client, tokens).catch(() => {});
  return undefined;
}

/**
 * Resolves with nothing once the account is no longer as it was `seen`: read it again, and it has new tokens or is
 * gone. Otherwise it resolves with the reason why the provider gave none, and the account is kept.
 */
export async function refreshAccount(deps: RefreshDeps, seen: Account): Promise<string | undefined> {
  const turn = new AbortController();
  try {
    await deps.lease(seen.tenantId, `account ${seen.id}`, turn.signal);
    const failure = await refreshAlone(deps, seen);
    if (failure === undefined) await deps.notices.announce(noticeOf(seen));
    return failure;
  } finally {
    turn.abort();
  }
}
