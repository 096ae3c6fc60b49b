// Changes who belongs to a tenant. These also touch global tables, so they run outside row-level security and name
// the tenant in every statement.
import { randomUUIDv7 } from 'node:crypto';
import type { Role, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { notFound, type TenantScope } from '../access/guard.ts';
import { isAtLeast, requireRole, ROLES } from '../access/roles.ts';
import { lockMembership } from '../access/membership.ts';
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

/** A null role removes the member, and with them their access entries and connected agents. */
export async function changeMember(
  { db, notices }: Deps,
  scope: TenantScope,
  { personId, role }: { personId: string; role: Role | null },
): Promise<void> {
  const { actor, tenantId } = scope;
  await db.unscoped.$transaction(async (tx) => {
    await lockMembership(tx, tenantId);
    const where = { tenantId_personId: { tenantId, personId } };
    const isLeaving = role === null && actor.kind === 'member' && actor.id === personId;
    if (!isLeaving) requireRole(actor, 'admin');
    const member = await tx.member.findUnique({ where });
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

    // An invitation made beforehand would be a way back in.
    const mayStillGrant = ROLES.filter((each) => role && isAtLeast(role, 'admin') && isAtLeast(role, each));
    const { count: invitationsEnded } = await tx.invitation.deleteMany({
      where: { tenantId, inviterId: personId, role: { notIn: mayStillGrant } },
    });
    const event = { personId, previousRole: member.role, invitationsEnded };
    if (role) {
      await tx.member.update({ where, data: { role } });
      return recordChange(tx, scope, { type: 'member.updated', role, ...event });
    }
    await tx.member.delete({ where });
    await recordChange(tx, scope, { type: 'member.removed', ...event });
    await endConnections(tx, {
      actor,
      where: { personId, ...(await toServersOf(tx, tenantId)) },
      reason: 'member_removed',
    });
  });
  await notices.announce(personId);
}
