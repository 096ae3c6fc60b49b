// What this node knows of credentials. One that is known costs a digest and a lookup: no signature, no database.
import fastifyJwt from '@fastify/jwt';
import { digestToken, looksLikeToken, type Log, type Notices } from '@fusegate/platform';
import type { Egress } from '@fusegate/platform/egress';
import type { Database } from '@fusegate/prisma';
import type { FastifyInstance } from 'fastify';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { createCache, type Cache } from '../directory/cache.ts';
import type { Pass } from './agent.ts';
import { createGuessThrottle, type GuessThrottle } from './guessing.ts';
import { createTrustLoader, KEYS_MS, type Trust } from './issuers.ts';
import { verifyJwt } from './jwt.ts';
import { createAgentTokenLoader, loadOAuthToken } from './tokens.ts';

const MAX_JWT_CHARS = 16 * 1024;
/** Of all the JWTs remembered, together. */
const MAX_VERIFIED_CHARS = 32 * 1024 * 1024;

interface PassesDeps {
  db: Database;
  egress: Egress;
  notices: Notices;
  publicUrl: string;
  now: () => number;
  log: Log;
}

/** `serverId` is in lower case. A token in a URL has none. */
export interface Passes {
  peek(token: string, serverId: string | undefined): Pass | undefined;
  load(token: string, serverId: string | undefined, address: string): Promise<Pass | undefined>;
  countMiss: GuessThrottle['countMiss'];
}

export async function createPasses(app: FastifyInstance, deps: PassesDeps): Promise<Passes> {
  const { notices, now, log } = deps;
  // Each verification names its own key, so there is no default one.
  await app.register(fastifyJwt, { secret: { public: () => Promise.reject(new Error('no key was named')) } });
  const jwtDeps = { ...deps, jwt: app.jwt };
  const throttle = createGuessThrottle(deps);
  const tokensLoadedBy = (load: (digest: string) => Promise<Pass | undefined>): Cache<Pass> =>
    createCache<Pass>({
      maxEntries: 100_000,
      load,
      dependsOn: (pass) => pass.dependsOn,
      now,
      log,
    });
  const agentTokens = tokensLoadedBy(createAgentTokenLoader(deps));
  const oauthTokens = tokensLoadedBy((digest) => loadOAuthToken(deps, digest));
  const trusts = createCache<Trust>({
    maxEntries: 20_000,
    load: createTrustLoader(deps),
    dependsOn: ({ serverId, tenantId }) => [serverId, tenantId],
    now,
    log,
  });
  const verified = new LRUCache<string, { pass: Pass; trust: Trust; untilMs: number }>({ maxSize: MAX_VERIFIED_CHARS });
  notices.listen((id) => [agentTokens, oauthTokens, trusts].forEach((cache) => cache.forget(id)));

  function cacheOf(token: string): typeof agentTokens | undefined {
    if (token.startsWith('fg_agent_')) return agentTokens;
    return token.startsWith('fg_oauth_') ? oauthTokens : undefined;
  }

  /** A verdict stands while the server's issuers and access list are the very ones that it was reached under. */
  function recallJwt(token: string, trust: Trust | undefined): Pass | undefined {
    const known = trust && verified.get(trust.serverId + digestToken(token));
    return known && known.trust === trust && known.untilMs > now() ? known.pass : undefined;
  }

  async function loadJwt(token: string, serverId: string, address: string): Promise<Pass | undefined> {
    if (token.length > MAX_JWT_CHARS || !token.includes('.') || !z.uuid().safeParse(serverId).success) return undefined;
    const key = serverId + digestToken(token);
    if (!verified.has(key) && !(await throttle.screen(address, { serverId }))) return undefined;
    const trust = trusts.peek(serverId) ?? (await trusts.load(serverId));
    const recalled = recallJwt(token, trust);
    if (!trust || recalled) return recalled;
    const pass = await verifyJwt(jwtDeps, trust, token);
    if (pass) verified.set(key, { pass, trust, untilMs: now() + KEYS_MS / 2 }, { size: token.length + 1024 });
    // The access list may have changed while the keys were fetched.
    const current = trusts.peek(serverId) ?? (await trusts.load(serverId));
    return current?.revision === trust.revision ? pass : loadJwt(token, serverId, address);
  }

  return {
    countMiss: (address) => throttle.countMiss(address),

    peek(token, serverId) {
      const cache = cacheOf(token);
      if (cache) return cache.peek(digestToken(token));
      return serverId === undefined ? undefined : recallJwt(token, trusts.peek(serverId));
    },

    async load(token, serverId, address) {
      const cache = cacheOf(token);
      if (!cache) return serverId === undefined ? undefined : loadJwt(token, serverId, address);
      if (!looksLikeToken(token)) return undefined;
      const digest = digestToken(token);
      return cache.has(digest) || (await throttle.screen(address, { digest })) ? cache.load(digest) : undefined;
    },
  };
}
