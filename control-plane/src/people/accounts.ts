// Makes and recovers accounts with a password. Fusegate sends no mail: whoever holds a link has proved enough.
import { randomUUIDv7 } from 'node:crypto';
import { digestToken, mintToken } from '@fusegate/platform';
import type { Link, Person, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { lockMembership, lockPerson } from '../access/membership.ts';
import { endAccounts, releaseAccounts } from '../accounts/ending.ts';
import { asAuthor, INSTALLATION, recordAccountChange, recordChange, type Author } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { endConnections } from '../oauth/connections.ts';
import { pageUrl } from '../pages/urls.ts';
import { hashPassword } from './passwords.ts';

const LINK_MS = 3_600_000;

type LinkDeps = Pick<Deps, 'db' | 'now' | 'publicUrl'>;

export interface NewAccount {
  email: string;
  name: string;
  passwordHash: string;
}

export function deadLink(): Fault {
  return new Fault('not_found', 'This link has expired or has been used. Ask whoever gave it to you for a new one.');
}

export async function createAccount(unscoped: Tx, account: NewAccount & { operator?: true }): Promise<Person> {
  const data = { ...account, id: randomUUIDv7(), login: account.email };
  const [person] = await unscoped.person.createManyAndReturn({ data, skipDuplicates: true });
  if (!person)
    throw new Fault(
      'conflict',
      'This e-mail address has an account already. Sign in with it or, if you never made it, ask the operator to reset it.',
    );
  const event = { type: 'person.created', personId: person.id, email: person.email, operator: person.operator };
  await recordAccountChange(unscoped, asAuthor(person), event);
  return person;
}

async function addLink(deps: LinkDeps, unscoped: Tx, personId: string | null): Promise<string> {
  const token = mintToken('link');
  const expiresAt = new Date(deps.now() + LINK_MS);
  await unscoped.link.create({ data: { digest: digestToken(token), personId, expiresAt } });
  return pageUrl(deps, personId ? 'reset' : 'setup', { token });
}

export async function findLink({ db, now }: Deps, token: string): Promise<(Link & { person: Person | null }) | null> {
  const where = { digest: digestToken(token), expiresAt: { gt: new Date(now()) } };
  return db.unscoped.link.findUnique({ where, include: { person: true } });
}

/** Spends the link, and with it every other that was made for the same purpose. */
async function spendLink(unscoped: Tx, { digest, personId }: Link): Promise<void> {
  const { count } = await unscoped.link.deleteMany({ where: { digest } });
  if (count === 0) throw deadLink();
  await unscoped.link.deleteMany({ where: { personId } });
}

/** A link, good once and for an hour, that creates the operator's account. Nothing once there is such an account. */
export function createSetupLink(deps: LinkDeps): Promise<string | undefined> {
  return deps.db.unscoped.$transaction(async (tx) => {
    await lockMembership(tx, INSTALLATION);
    if (await tx.person.findFirst({ where: { operator: true } })) return undefined;
    await recordChange(tx, { actor: { kind: 'operator' }, tenantId: INSTALLATION }, { type: 'setup_link.created' });
    return addLink(deps, tx, null);
  });
}

export function createOperator({ db }: Deps, link: Link, account: NewAccount): Promise<Person> {
  return db.unscoped.$transaction(async (tx) => {
    await lockMembership(tx, INSTALLATION);
    await spendLink(tx, link);
    if (await tx.person.findFirst({ where: { operator: true } })) throw deadLink();
    return createAccount(tx, { ...account, operator: true });
  });
}

export function createResetLink(deps: LinkDeps, actor: Author, person: Person): Promise<string> {
  if (!person.login) throw new Fault('conflict', 'This person signs in through a provider, and has no password here.');
  return deps.db.unscoped.$transaction(async (tx) => {
    await tx.link.deleteMany({ where: { personId: person.id } });
    await recordAccountChange(tx, actor, { type: 'reset_link.created', personId: person.id });
    return addLink(deps, tx, person.id);
  });
}

/** Ends every session and connection of a person. Announce their id once it has committed. */
export async function signOutEverywhere(unscoped: Tx, actor: Author, personId: string): Promise<void> {
  await lockPerson(unscoped, personId);
  await unscoped.session.deleteMany({ where: { personId } });
  await endConnections(unscoped, { actor, where: { personId }, reason: 'account_changed' });
}

/** Whoever knew the old password loses every way to act as the person. The second factor stays. */
export async function resetPassword(deps: Deps, link: Link & { person: Person }, password: string): Promise<Person> {
  const passwordHash = await hashPassword(password);
  const { id: personId } = link.person;
  const actor = asAuthor(link.person);
  const { person, accounts } = await deps.db.unscoped.$transaction(async (tx) => {
    const changed = await tx.person.update({ where: { id: personId }, data: { passwordHash } });
    await spendLink(tx, link);
    await tx.identity.deleteMany({ where: { personId } });
    await signOutEverywhere(tx, actor, personId);
    await recordAccountChange(tx, actor, { type: 'person.password_reset', personId });
    // They could have connected an account of their own, to receive what the person's agents write.
    return {
      person: changed,
      accounts: await endAccounts(tx, { actor, where: { personId }, reason: 'password_reset' }),
    };
  });
  await deps.notices.announce(personId);
  await releaseAccounts(deps, accounts);
  return person;
}
