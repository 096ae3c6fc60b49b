import { policyOfTenant, type Egress } from '@fusegate/platform/egress';
import type { AccessEntry, Database } from '@fusegate/prisma';
import { createRemoteJWKSet, customFetch, type RemoteJWKSet } from 'jose';
import { LRUCache } from 'lru-cache';

/** How long a key that its issuer has withdrawn may still be taken for good. */
export const KEYS_MS = 5 * 60_000;
const RETRY_MS = 5000;
export const JUST_FAILED = new Error('its last answer, a moment ago, was a failure');

export interface TrustedIssuer {
  audience: string | null;
  entries: AccessEntry[];
  findKey: RemoteJWKSet;
}

/** Whose JWTs a server takes. It stays the same object for as long as nothing in it changes. */
export interface Trust {
  serverId: string;
  tenantId: string;
  revision: string;
  /** By `iss`. */
  issuers: Map<string, TrustedIssuer>;
}

function openKeySet(url: string, send: typeof fetch, now: () => number): RemoteJWKSet {
  let askedAtMs = -Infinity;
  return createRemoteJWKSet(new URL(url), {
    cacheMaxAge: KEYS_MS / 2,
    // The library pauses only after a success. Strangers' tokens must not make us hammer an issuer that is down.
    async [customFetch](input, init) {
      if (now() - askedAtMs < RETRY_MS) throw JUST_FAILED;
      askedAtMs = now();
      return send(input, init);
    },
  });
}

type LoadTrust = (serverId: string, previous: Trust | undefined) => Promise<Trust | undefined>;

export function createTrustLoader({ db, egress, now }: { db: Database; egress: Egress; now: () => number }): LoadTrust {
  // A tenant's servers share each set of keys, and it outlasts a change of their access lists.
  const keySets = new LRUCache<string, RemoteJWKSet>({ max: 5000 });

  return async (serverId, previous) => {
    const server = await db.unscoped.server.findUnique({ where: { id: serverId }, select: { tenant: true } });
    if (!server) return undefined;
    const policy = policyOfTenant(server.tenant);
    const { tenantId } = policy;
    const rows = await db.asTenant(tenantId, (tx) =>
      tx.issuer.findMany({
        include: { accessEntries: { where: { serverId }, orderBy: { id: 'asc' } } },
        orderBy: { id: 'asc' },
      }),
    );
    const revision = JSON.stringify([policy, rows]);
    if (previous?.revision === revision) return previous;

    const issuers = new Map<string, TrustedIssuer>();
    for (const { id, issuer, jwksUrl, audience, accessEntries: entries } of rows) {
      const key = id + JSON.stringify(policy);
      const findKey =
        keySets.get(key) ?? openKeySet(jwksUrl, egress.fetchFor(policy, { maxResponseBytes: 256 * 1024 }), now);
      keySets.set(key, findKey);
      issuers.set(issuer, { audience, entries, findKey });
    }
    return { serverId, tenantId, revision, issuers };
  };
}
