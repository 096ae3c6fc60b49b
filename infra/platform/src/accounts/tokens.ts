import type { Account } from '@fusegate/prisma';
import * as z from 'zod';
import type { Keyring, SecretPlace } from '../keys/keyring.ts';
import type { Notices } from '../topics.ts';

const tokensSchema = z.object({
  access: z.string(),
  refresh: z.string().optional(),
  /** The access token before this one, which may still be good, and so is kept out of responses too. */
  former: z.string().optional(),
  /** Both are absent when the provider names no expiry. */
  expiresAtMs: z.number().optional(),
  refreshAtMs: z.number().optional(),
});

export type Tokens = z.infer<typeof tokensSchema>;

type Owner = Pick<Account, 'id' | 'tenantId' | 'serverId' | 'providerId' | 'personId'>;

function placeOf({ id, tenantId, serverId, providerId, personId }: Owner): SecretPlace {
  return { tenantId, serverId, name: `account ${id} of ${personId} at ${providerId}` };
}

export function encryptTokens(keyring: Keyring, owner: Owner, tokens: Tokens): Uint8Array<ArrayBuffer> {
  return keyring.encrypt(placeOf(owner), JSON.stringify(tokens));
}

export function decryptTokens(keyring: Keyring, account: Account): Tokens {
  return tokensSchema.parse(JSON.parse(keyring.decrypt(placeOf(account), account.tokens)));
}

export function isDue({ refreshAtMs = Infinity }: Tokens, nowMs: number): boolean {
  return refreshAtMs <= nowMs;
}

export function hasExpired({ expiresAtMs = Infinity }: Tokens, nowMs: number): boolean {
  return expiresAtMs <= nowMs;
}

/** What is announced when a person's account at a server is made, refreshed or ended. */
export function noticeOf({ serverId, personId }: Pick<Account, 'serverId' | 'personId'>): string {
  return `account ${serverId} ${personId}`;
}

/** Nodes first forget the account, and then stop what they have open with it. */
export async function announceEnd(notices: Notices, account: Owner): Promise<void> {
  await notices.announce(noticeOf(account));
  await notices.announce(account.id);
}
