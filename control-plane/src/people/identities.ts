// Turns what a provider vouched for into a person. They are found by provider and subject only: an e-mail address
// that matches another account's gives nothing of that account.
import { randomUUIDv7 } from 'node:crypto';
import type { Identity, Person, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { ROLES } from '../access/roles.ts';
import { labelSchema, nameSchema } from '../api/shapes.ts';
import { asAuthor, recordAccountChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { addMember } from './members.ts';
import { emailSchema } from './passwords.ts';
import { holdSession, type SignedIn } from './sessions.ts';
import type { Vouched } from './sso.ts';

const MAX_GROUPS = 1000;

export const joinsSchema = z
  .array(z.strictObject({ tenantId: z.uuid().toLowerCase(), role: z.enum(ROLES), group: labelSchema.optional() }))
  .max(100);

function readGroups({ provider, claims }: Vouched): string[] {
  const groups = [claims[provider.groupsClaim]].flat().flatMap((group) => labelSchema.safeParse(group).data ?? []);
  return groups.slice(0, MAX_GROUPS);
}

function readProfile({ provider, claims }: Vouched): { email: string; name: string } {
  const email = emailSchema.safeParse(claims.email).data;
  if (!email || String(claims.email_verified) === 'false') {
    throw new Fault('forbidden', `${provider.name} gave no verified e-mail address for you. Ask its administrator.`);
  }
  return { email, name: nameSchema.safeParse(claims.name).data ?? email.slice(0, 100) };
}

async function findOrAddIdentity(unscoped: Tx, vouched: Vouched): Promise<Identity & { person: Person }> {
  const { provider, trip, claims } = vouched;
  const key = { providerId: provider.id, subject: labelSchema.parse(claims.sub) };
  const known = await unscoped.identity.findUnique({ where: { providerId_subject: key }, include: { person: true } });
  if (known && (trip.linkTo ?? known.personId) === known.personId) return known;

  const person = trip.linkTo
    ? await unscoped.person.findUniqueOrThrow({ where: { id: trip.linkTo } })
    : await unscoped.person.create({ data: { id: randomUUIDv7(), ...readProfile(vouched) } });
  const data = { ...key, personId: person.id, groups: [], joined: [] };
  const { count } = await unscoped.identity.createMany({ data, skipDuplicates: true });
  if (count === 0) throw new Fault('conflict', `That ${provider.name} account, or this one, is linked already.`);
  const type = trip.linkTo ? 'person.provider_linked' : 'person.created';
  await recordAccountChange(unscoped, asAuthor(person), { type, personId: person.id, email: person.email, ...key });
  return { ...data, person };
}

/** The first rule for a tenant that fits decides. Resolves with every tenant ever joined this way. */
async function applyJoins(unscoped: Tx, vouched: Vouched, identity: Identity & { person: Person }): Promise<string[]> {
  const { person, groups } = identity;
  const joined = new Set(identity.joined);
  for (const { tenantId, role, group } of joinsSchema.parse(vouched.provider.joins)) {
    if (joined.has(tenantId) || (group && !groups.includes(group))) continue;
    if (!(await unscoped.tenant.findUnique({ where: { id: tenantId } }))) continue;
    await addMember(unscoped, { actor: asAuthor(person), tenantId }, { person, role, via: 'provider' });
    joined.add(tenantId);
  }
  return [...joined];
}

/** `linker` is the sign-in that asked to add the provider to its account. */
export async function admitVouched(
  { db, notices }: Deps,
  vouched: Vouched,
  linker: SignedIn | undefined,
): Promise<Person> {
  const admitted = await db.unscoped.$transaction(async (tx) => {
    if (linker) await holdSession(tx, linker);
    const identity = await findOrAddIdentity(tx, vouched);
    const { person, providerId, subject } = identity;
    if (person.disabled) throw new Fault('forbidden', 'This account is disabled. Ask the operator.');
    const groups = readGroups(vouched);
    const joined = await applyJoins(tx, vouched, { ...identity, groups });
    await tx.identity.update({ where: { providerId_subject: { providerId, subject } }, data: { groups, joined } });
    return person.login ? person : tx.person.update({ where: { id: person.id }, data: readProfile(vouched) });
  });
  // Their groups may have changed, and with them what their agents may call.
  await notices.announce(admitted.id);
  return admitted;
}
