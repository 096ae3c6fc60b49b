// Whoever makes a token or an invitation has seen its secret, so it lasts only while they could make it again.
import type { Role, Tx } from '@fusegate/prisma';
import { recordChanges, type Author } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { personBehind } from './actor.ts';
import type { TenantScope } from './guard.ts';
import { lockPerson, readPowers } from './membership.ts';
import { isAtLeast } from './roles.ts';

const REASON = 'maker_lost_role';

/** A server's token has no role, and takes a developer. Handing out a role takes an admin who holds it. */
function neededToGrant(role: Role | null): Role {
  if (role === null) return 'developer';
  return role === 'owner' ? role : 'admin';
}

/** Call it with the person locked, after changing their powers. Gives the tokens' ids, to announce once committed. */
export async function endHandedOut({ now }: Deps, unscoped: Tx, actor: Author, personId: string): Promise<string[]> {
  const roleIn = await readPowers(unscoped, personId);
  const isBeyond = ({ tenantId, role }: { tenantId: string; role: Role | null }): boolean =>
    !isAtLeast(roleIn(tenantId), neededToGrant(role));

  const among = (rows: { id: string }[]): { id: { in: string[] } } => ({ id: { in: rows.map(({ id }) => id) } });

  const invitations = (await unscoped.invitation.findMany({ where: { inviterId: personId } })).filter(isBeyond);
  await unscoped.invitation.deleteMany({ where: among(invitations) });
  // Expired ones too, which a rotation would bring back.
  const tokens = (await unscoped.token.findMany({ where: { makerId: personId, revokedAt: null } })).filter(isBeyond);
  await unscoped.token.updateMany({ where: among(tokens), data: { revokedAt: new Date(now()) } });

  await recordChanges(unscoped, [
    ...invitations.map(({ id, tenantId, email }) => ({
      scope: { actor, tenantId },
      change: { type: 'invitation.withdrawn', invitationId: id, email, reason: REASON },
    })),
    ...tokens.map(({ id, name, tenantId, serverId }) => ({
      scope: { actor, tenantId, serverId: serverId ?? undefined },
      change: { type: 'token.revoked', tokenId: id, name, reason: REASON },
    })),
  ]);
  return tokens.map(({ id }) => id);
}

/** Whether the person behind the actor has lost power since the guard let the request in. */
export async function hasLostRole(unscoped: Tx, { actor, tenantId }: TenantScope): Promise<boolean> {
  const personId = personBehind(actor);
  if (!personId) return false;
  const admittedAs = actor.kind === 'operator' ? 'owner' : actor.kind === 'deploy' ? 'developer' : actor.role;
  return !isAtLeast((await readPowers(unscoped, personId))(tenantId), admittedAs);
}

/** Call it before showing a new secret: its maker may have lost their role while it was being made. */
export async function recheckMaker(deps: Deps, scope: TenantScope): Promise<void> {
  const personId = personBehind(scope.actor);
  if (!personId) return;
  await deps.db.unscoped.$transaction(async (tx) => {
    await lockPerson(tx, personId);
    if (await hasLostRole(tx, scope)) await endHandedOut(deps, tx, scope.actor, personId);
  });
}
