import { timingSafeEqual } from 'node:crypto';
import { digestToken, isLive, looksLikeToken, readBearer } from '@fusegate/platform';
import type { Role } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { Deps } from '../deps.ts';

interface TenantActor {
  id: string;
  name: string;
  tenantId: string;
  suspended: boolean;
}

/** Who is using the control plane. */
export type Actor =
  | { kind: 'operator' }
  | ({ kind: 'api'; role: Role } & TenantActor)
  | ({ kind: 'deploy'; serverId: string } & TenantActor);

async function findTokenActor({ db, now }: Deps, digest: string): Promise<Actor | undefined> {
  const owner = await db.unscoped.token.findUnique({ where: { digest }, select: { tenantId: true } });
  if (!owner) return undefined;
  const token = await db.asTenant(owner.tenantId, (tx) =>
    tx.token.findUnique({ where: { digest }, include: { tenant: { select: { suspended: true } } } }),
  );
  if (!token || !isLive(token, now())) return undefined;
  const { kind, id, name, tenantId, role, serverId, tenant } = token;
  if (kind === 'api' && role) return { kind, role, id, name, tenantId, ...tenant };
  if (kind === 'deploy' && serverId) return { kind, serverId, id, name, tenantId, ...tenant };
  return undefined;
}

export async function identify(deps: Deps, authorization: string | undefined): Promise<Actor> {
  const token = readBearer(authorization);
  if (!token) throw new Fault('unauthenticated', 'Send a token as "Authorization: Bearer <token>".');
  const digest = digestToken(token);
  if (timingSafeEqual(Buffer.from(digest), Buffer.from(deps.operatorTokenDigest))) return { kind: 'operator' };
  const actor = looksLikeToken(token) ? await findTokenActor(deps, digest) : undefined;
  if (!actor) throw new Fault('unauthenticated', 'This token is unknown, revoked or expired, or is an agent token.');
  return actor;
}
