// What this node knows of people's accounts. One that is known, and not due for a refresh, costs a lookup.
import { setTimeout as sleep } from 'node:timers/promises';
import { unavailable } from '@fusegate/platform';
import {
  connectUrlOf,
  decryptTokens,
  hasExpired,
  isDue,
  noticeOf,
  refreshAccount,
  type Provider,
  type RefreshDeps,
  type Tokens,
} from '@fusegate/platform/accounts';
import type { Account as AccountRow } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { LRUCache } from 'lru-cache';
import { createCache } from '../directory/cache.ts';

const MAX_ACCOUNTS = 50_000;
/** How long calls wait for a refresh: without a token to fall back on, and with one. */
const WAIT_MS = 10_000;
const SHORT_WAIT_MS = 2000;
/** After a failed refresh, the provider is left alone for this long. */
const PAUSE_MS = 3000;
/** A token this new is not replaced on a backend's word, or one that refuses every token would drive the provider. */
const TRUSTED_MS = 30_000;

/** The same object until its tokens change. */
export interface Account {
  row: AccountRow;
  tokens: Tokens;
}

export interface Accounts {
  /** With a token that has not expired. Rejects with a Fault that tells the person what to do. */
  find(provider: Provider, personId: string): Promise<Account>;
  /** For a token that a backend has refused. The next `find` waits for the new one. */
  distrust(account: Account): void;
  /** Aborts, with a Fault, when the account is disconnected. */
  endOf(account: Account): AbortSignal;
  linkTo(provider: Provider, personId: string): string;
  /** Gives refreshes that are under way the time to save their tokens. */
  close(): Promise<void>;
}

/** That someone has no account is kept too, so that their calls read the database no more than others. */
interface Slot {
  dependsOn: string[];
  account: Account | undefined;
}

export function createAccounts(deps: RefreshDeps & { publicUrl: string }): Accounts {
  const { db, keyring, notices, publicUrl, now, log } = deps;
  const slots = createCache<Slot>({ maxEntries: MAX_ACCOUNTS, load, dependsOn: (slot) => slot.dependsOn, now, log });
  const ends = new LRUCache<string, AbortController>({ max: MAX_ACCOUNTS, memoMethod: () => new AbortController() });
  notices.listen((id) => {
    slots.forget(id);
    ends.peek(id)?.abort(new Fault('account_required', "The user's account has just been disconnected."));
  });
  /** By account id. Each settles when its refresh ends, or when calls have waited enough. */
  const waits = new Map<string, Promise<unknown>>();
  const underWay = new Set<Promise<void>>();
  const failures = new LRUCache<string, string>({ max: MAX_ACCOUNTS, ttl: PAUSE_MS });

  async function load(key: string, previous: Slot | undefined): Promise<Slot> {
    const [tenantId = '', serverId = '', personId = ''] = key.split('/');
    const where = { serverId_personId: { serverId, personId } };
    const row = await db.asTenant(tenantId, (tx) => tx.account.findUnique({ where }));
    const known = previous?.account?.row;
    if (previous && known?.id === row?.id && known?.version === row?.version) return previous;
    return {
      dependsOn: [noticeOf({ serverId, personId }), personId, serverId, tenantId],
      account: row ? { row, tokens: decryptTokens(keyring, row) } : undefined,
    };
  }

  function refresh({ row, tokens }: Account): void {
    const { id } = row;
    if (waits.has(id) || failures.has(id)) return;
    const work = refreshAccount(deps, row)
      .catch((err: unknown) => (log.error({ err, accountId: id }, 'could not refresh an account'), 'a store is down'))
      .then((failure) => {
        failures.set(id, failure);
        waits.delete(id);
        underWay.delete(work);
      });
    underWay.add(work);
    const waitMs = hasExpired(tokens, now() + SHORT_WAIT_MS) ? WAIT_MS : SHORT_WAIT_MS;
    waits.set(id, Promise.race([work, sleep(waitMs, undefined, { ref: false })]));
  }

  function linkTo({ serverId }: Provider, personId: string): string {
    return connectUrlOf(publicUrl, { serverId, personId });
  }

  async function read(provider: Provider, personId: string): Promise<Account> {
    const key = `${provider.tenantId}/${provider.serverId}/${personId}`;
    const account = (slots.peek(key) ?? (await slots.load(key)))?.account;
    // A token is good only on the terms that it was given on.
    if (account?.row.providerId === provider.id) return account;
    const link = linkTo(provider, personId);
    const advice = `Ask the user to open ${link} to connect it, then call again. Nothing ran.`;
    throw new Fault('account_required', `This needs the user's own ${provider.name} account. ${advice}`);
  }

  return {
    linkTo,
    endOf: ({ row }) => ends.memo(row.id).signal,

    async find(provider, personId) {
      const seen = await read(provider, personId);
      if (isDue(seen.tokens, now())) refresh(seen);
      // Some providers end the old token as they issue the new one, so even a call that has a good one waits.
      const wait = waits.get(seen.row.id);
      const account = wait ? await wait.then(() => read(provider, personId)) : seen;
      if (!hasExpired(account.tokens, now())) return account;
      const reason = failures.get(account.row.id) ?? 'no answer yet';
      const advice = `It stays connected. If this lasts, connect it anew at ${linkTo(provider, personId)} instead.`;
      throw unavailable(`${provider.name} has not renewed your account's token (${reason}). ${advice}`);
    },

    distrust(account) {
      if (account.tokens.refresh && now() - Number(account.row.refreshedAt) > TRUSTED_MS) refresh(account);
    },

    async close() {
      await Promise.race([Promise.all(underWay), sleep(WAIT_MS, undefined, { ref: false })]);
    },
  };
}
