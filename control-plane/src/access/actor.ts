import { timingSafeEqual } from 'node:crypto';
import { digestToken, isLive, looksLikeToken, readBearer } from '@fusegate/platform';
import type { Role } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyRequest } from 'fastify';
import type { Deps } from '../deps.ts';
import { findConnected } from '../oauth/connections.ts';
import { findSignedIn, type SignedIn } from '../people/sessions.ts';
import { requireOwnOrigin } from './origin.ts';

const LAST_USE_STEP_MS = 60_000;

interface TenantActor {
  id: string;
  name: string;
  tenantId: string;
  suspended: boolean;
  /** Of a token. */
  makerId?: string | null;
}

/** Who is using the control plane, and with what power over the tenant in question. */
export type Actor =
  | { kind: 'operator'; person?: { id: string; name: string } }
  | ({ kind: 'api' | 'member'; role: Role } & TenantActor)
  | ({ kind: 'deploy'; serverId: string } & TenantActor);

/** What a credential says by itself. A person becomes an actor only once the tenant is known. */
export type Caller = Actor | ({ kind: 'person' } & SignedIn);

/** The person who answers for what an actor does: a token stands for its maker. Null for the operator's token. */
export function personBehind(actor: Actor): string | null {
  if (actor.kind === 'operator') return actor.person?.id ?? null;
  return actor.kind === 'member' ? actor.id : (actor.makerId ?? null);
}

async function findTokenActor({ db, now }: Deps, digest: string): Promise<Actor | undefined> {
  const token = await db.unscoped.token.findUnique({
    where: { digest },
    include: { tenant: { select: { suspended: true } } },
  });
  if (!token || token.kind === 'agent' || !isLive(token, now())) return undefined;
  const { kind, id, name, tenantId, role, serverId, makerId, tenant } = token;
  if (now() - Number(token.lastUsedAt) > LAST_USE_STEP_MS) {
    await db.unscoped.token.updateMany({ where: { id }, data: { lastUsedAt: new Date(now()) } });
  }
  if (kind === 'api' && role) return { kind, role, id, name, tenantId, makerId, ...tenant };
  if (kind === 'deploy' && serverId) return { kind, serverId, id, name, tenantId, makerId, ...tenant };
  return undefined;
}

async function identifyBearer(deps: Deps, token: string): Promise<Caller> {
  const digest = digestToken(token);
  if (timingSafeEqual(Buffer.from(digest), Buffer.from(deps.operatorTokenDigest))) return { kind: 'operator' };
  if (token.startsWith('fg_oauth_')) {
    const connected = await findConnected(deps, digest);
    if (connected) return { kind: 'person', ...connected };
  }
  const actor = looksLikeToken(token) ? await findTokenActor(deps, digest) : undefined;
  if (!actor) throw new Fault('unauthenticated', 'This token is unknown, revoked or expired, or is an agent token.');
  return actor;
}

export async function identify(deps: Deps, request: FastifyRequest): Promise<Caller> {
  const token = readBearer(request.headers.authorization);
  if (token) return identifyBearer(deps, token);
  const signedIn = await findSignedIn(deps, request);
  if (!signedIn) throw new Fault('unauthenticated', 'Sign in, or send a token as "Authorization: Bearer <token>".');
  requireOwnOrigin(deps, request);
  return { kind: 'person', ...signedIn };
}
