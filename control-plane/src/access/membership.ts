import type { Role, SignInPolicy, Tx } from '@fusegate/prisma';
import type { Deps } from '../deps.ts';
import type { SignedIn, SignIn } from '../people/sessions.ts';

type Policy = Pick<SignInPolicy, 'providerId' | 'maxAgeSeconds'>;

export interface Standing {
  role: Role;
  tenantName: string;
  suspended: boolean;
  /** When the tenant stops accepting this sign-in. */
  acceptedUntilMs: number;
  /** The provider that the tenant requires, if any. */
  providerId: string | null;
}

export function acceptedUntilMs(policy: Policy | null, signIn: SignIn): number {
  if (policy?.providerId && policy.providerId !== signIn.providerId) return 0;
  return policy?.maxAgeSeconds ? signIn.signedInAt.getTime() + policy.maxAgeSeconds * 1000 : Infinity;
}

/** Nothing for someone who is not a member. */
export async function readStanding(tx: Tx, tenantId: string, signedIn: SignedIn): Promise<Standing | undefined> {
  const member = await tx.member.findUnique({
    where: { tenantId_personId: { tenantId, personId: signedIn.person.id } },
  });
  const tenant = member && (await tx.tenant.findUnique({ where: { id: tenantId } }));
  if (!tenant) return undefined;
  const policy = await tx.signInPolicy.findUnique({ where: { tenantId } });
  return {
    role: member.role,
    tenantName: tenant.name,
    suspended: tenant.suspended,
    acceptedUntilMs: acceptedUntilMs(policy, signedIn),
    providerId: policy?.providerId ?? null,
  };
}

interface Membership {
  tenantId: string;
  tenantName: string;
  role: Role;
  accepted: boolean;
}

export async function listMemberships({ db, now }: Deps, signedIn: SignedIn): Promise<Membership[]> {
  const members = await db.unscoped.member.findMany({
    where: { personId: signedIn.person.id },
    orderBy: { id: 'desc' },
  });
  const ids = { in: members.map(({ tenantId }) => tenantId) };
  const tenants = await db.unscoped.tenant.findMany({ where: { id: ids }, select: { id: true, name: true } });
  const policies = await db.unscoped.signInPolicy.findMany({ where: { tenantId: ids } });
  const names = new Map(tenants.map(({ id, name }) => [id, name]));
  const policyOf = new Map(policies.map((policy) => [policy.tenantId, policy]));
  return members.flatMap(({ tenantId, role }) => {
    const tenantName = names.get(tenantId);
    const accepted = acceptedUntilMs(policyOf.get(tenantId) ?? null, signedIn) > now();
    return tenantName === undefined ? [] : [{ tenantId, tenantName, role, accepted }];
  });
}

/** Until the transaction ends, nobody else changes who belongs to the tenant or connects to it. */
export async function lockMembership(tx: Tx, tenantId: string): Promise<void> {
  await tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtextextended(${`members ${tenantId}`}, 0))`;
}

/** Until the transaction ends, nobody else changes the person's credentials or powers. Take it after `lockMembership`. */
export async function lockPerson(unscoped: Tx, personId: string): Promise<void> {
  await unscoped.$executeRaw`SELECT FROM people WHERE id = ${personId}::uuid FOR NO KEY UPDATE`;
}

/** What a person can do to each tenant right now. Where that is nothing, it is as much as a `user` can. */
export async function readPowers(unscoped: Tx, personId: string): Promise<(tenantId: string) => Role> {
  const where = { id: personId, disabled: false };
  const person = await unscoped.person.findUnique({ where, include: { memberships: true } });
  if (person?.operator) return () => 'owner';
  return (tenantId) => person?.memberships.find((member) => member.tenantId === tenantId)?.role ?? 'user';
}
