import { randomUUIDv7 } from 'node:crypto';
import { digestToken, mintToken } from '@fusegate/platform';
import type { Invitation, Person, Role } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { personBehind } from '../access/actor.ts';
import { notFound, type TenantScope } from '../access/guard.ts';
import { recheckMaker } from '../access/handed-out.ts';
import { requireRole } from '../access/roles.ts';
import { asAuthor, recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { pageUrl } from '../pages/urls.ts';
import { createAccount, deadLink, type NewAccount } from './accounts.ts';
import { addMember } from './members.ts';

const INVITATION_MS = 7 * 24 * 3_600_000;

/** Replaces an earlier invitation to the same address. */
export async function invite(
  deps: Deps,
  scope: TenantScope,
  { email, role }: { email: string; role: Role },
): Promise<Invitation & { url: string }> {
  const { actor, tenantId } = scope;
  requireRole(actor, role);
  const token = mintToken('link');
  const fresh = {
    id: randomUUIDv7(),
    role,
    digest: digestToken(token),
    inviterId: personBehind(actor),
    createdAt: new Date(deps.now()),
    expiresAt: new Date(deps.now() + INVITATION_MS),
  };
  const invitation = await deps.db.asTenant(tenantId, async (tx) => {
    const where = { tenantId_email: { tenantId, email } };
    const earlier = await tx.invitation.findUnique({ where });
    if (earlier) requireRole(actor, earlier.role);
    await recordChange(tx, scope, { type: 'invitation.created', invitationId: fresh.id, email, role });
    return tx.invitation.upsert({ where, create: { ...fresh, tenantId, email }, update: fresh });
  });
  await recheckMaker(deps, scope);
  return { ...invitation, url: pageUrl(deps, 'invitation', { token }) };
}

export function withdrawInvitation({ db }: Deps, scope: TenantScope, id: string): Promise<void> {
  return db.asTenant(scope.tenantId, async (tx) => {
    const invitation = await tx.invitation.findUnique({ where: { id } });
    if (!invitation) throw notFound('invitation');
    requireRole(scope.actor, invitation.role);
    await tx.invitation.deleteMany({ where: { id } });
    await recordChange(tx, scope, { type: 'invitation.withdrawn', invitationId: id, email: invitation.email });
  });
}

export async function findInvitation({ db, now }: Deps, token: string): Promise<Invitation> {
  const where = { digest: digestToken(token), expiresAt: { gt: new Date(now()) } };
  const invitation = await db.unscoped.invitation.findUnique({ where });
  if (!invitation) throw deadLink();
  return invitation;
}

/** The link is the proof. The address must match too, so that a link forwarded by mistake admits nobody's account. */
export function acceptInvitation({ db }: Deps, invitation: Invitation, who: Person | NewAccount): Promise<Person> {
  const { digest, tenantId, email, role } = invitation;
  if (who.email !== email) throw new Fault('forbidden', `This invitation is for ${email}. Sign in with that address.`);
  return db.unscoped.$transaction(async (tx) => {
    const { count } = await tx.invitation.deleteMany({ where: { digest } });
    if (count === 0) throw deadLink();
    const person = 'id' in who ? who : await createAccount(tx, who);
    await addMember(tx, { actor: asAuthor(person), tenantId }, { person, role, via: 'invitation' });
    return person;
  });
}
