// Changes who belongs to a tenant. These also touch global tables, so they run outside row-level security and name
// the tenant in every statement.
import { randomUUIDv7 } from 'node:crypto';
import type { Role, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { notFound, type TenantScope } from '../access/guard.ts';
import { endHandedOut, hasLostRole } from '../access/handed-out.ts';
import { requireRole } from '../access/roles.ts';
import { lockMembership, lockPerson } from '../access/membership.ts';
import { endAccounts, releaseAccounts } from '../accounts/ending.ts';
import { recordChange, type Author } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { endConnections, toServersOf } from '../oauth/connections.ts';

/** Someone who is a member already keeps the role that they have. Resolves with whether they were added. */
export async function addMember(
  unscoped: Tx,
  scope: { actor: Author; tenantId: string },
  { person, role, via }: { person: { id: string; email: string }; role: Role; via: string },
): Promise<boolean> {
  const data = { id: randomUUIDv7(), tenantId: scope.tenantId, personId: person.id, role };
  const { count } = await unscoped.member.createMany({ data, skipDuplicates: true });
  if (count === 0) return false;
  await recordChange(unscoped, scope, { type: 'member.added', personId: person.id, email: person.email, role, via });
  return true;
}

/** A null role removes the member, and with them their access entries, connected agents and accounts, tokens and invitations. */
export async function changeMember(
  deps: Deps,
  scope: TenantScope,
  { personId, role }: { personId: string; role: Role | null },
): Promise<void> {
  const { actor, tenantId } = scope;
  const { tokenIds, accounts } = await deps.db.unscoped.$transaction(async (tx) => {
    await lockMembership(tx, tenantId);
    await lockPerson(tx, personId);
    // Or an admin could undo their own demotion, with a request that was waiting for the lock.
    if (await hasLostRole(tx, scope)) throw new Fault('forbidden', 'Your role has just changed.');
    const where = { tenantId_personId: { tenantId, personId } };
    const isLeaving = role === null && actor.kind === 'member' && actor.id === personId;
    if (!isLeaving) requireRole(actor, 'admin');
    const member = await tx.member.findUnique({ where, include: { person: true } });
    if (!member) throw notFound('member');
    // Nobody grants more than they hold, or takes from someone who holds more.
    requireRole(actor, member.role);
    if (role) requireRole(actor, role);
    if (member.role === 'owner' && role !== 'owner') {
      const others = { tenantId, role: member.role, personId: { not: personId }, person: { disabled: false } };
      if ((await tx.member.count({ where: others })) === 0) {
        throw new Fault('conflict', 'A tenant keeps at least one owner. Make someone else an owner first.');
      }
    }

    const event = { personId, previousRole: member.role };
    const ended = role ? [] : await endAccounts(tx, { actor, where: { tenantId, personId }, reason: 'member_removed' });
    if (role) {
      await tx.member.update({ where, data: { role } });
      await recordChange(tx, scope, { type: 'member.updated', role, ...event });
    } else {
      await tx.member.delete({ where });
      // An invitation that they have kept would be a way back in.
      const { count } = await tx.invitation.deleteMany({ where: { tenantId, email: member.person.email } });
      await recordChange(tx, scope, { type: 'member.removed', ...event, invitationsEnded: count });
      const theirs = { personId, ...(await toServersOf(tx, tenantId)) };
      await endConnections(tx, { actor, where: theirs, reason: 'member_removed' });
    }
    return { tokenIds: await endHandedOut(deps, tx, actor, personId), accounts: ended };
  });
  await Promise.all([personId, ...tokenIds].map((id) => deps.notices.announce(id)));
  await releaseAccounts(deps, accounts);
}
