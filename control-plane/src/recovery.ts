// For whoever holds the database and its master key, and so could do all of this by hand. It is logged all the same.
import type { Person } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { INSTALLATION, recordAccountChange, recordChange } from './audit/change.ts';
import type { Deps } from './deps.ts';
import { createResetLink, createSetupLink, signOutEverywhere } from './people/accounts.ts';

type RecoveryDeps = Pick<Deps, 'db' | 'now' | 'publicUrl'>;

const actor = { kind: 'operator' } as const;

async function findOperator({ db }: RecoveryDeps, email: string | undefined): Promise<Person> {
  const operators = await db.unscoped.person.findMany({ where: { operator: true }, orderBy: { id: 'asc' } });
  const matching = operators.filter((person) => email === undefined || person.email === email.trim().toLowerCase());
  // An account with a password and one from a provider may share an address.
  const person = matching.find(({ login }) => login) ?? matching[0];
  if (person && matching.every((other) => other.email === person.email)) return person;
  throw new Fault('bad_request', `Name an operator with --email: ${operators.map((each) => each.email).join(', ')}.`);
}

/**
 * Ends the account's password, second factor and sign-ins, and gives a link that sets a new password. Where there
 * is no account, the link creates one.
 */
export async function recoverOperator(
  deps: RecoveryDeps,
  email: string | undefined,
): Promise<{ link: string; email?: string }> {
  const setupLink = await createSetupLink(deps);
  if (setupLink) return { link: setupLink };
  const { id: personId, email: login } = await findOperator(deps, email);
  const person = await deps.db.unscoped.$transaction(async (tx) => {
    if (await tx.person.findFirst({ where: { login, id: { not: personId } } })) {
      throw new Fault('conflict', `Another account signs in with a password as ${login}, so this one cannot have one.`);
    }
    await signOutEverywhere(tx, actor, personId);
    await recordAccountChange(tx, actor, { type: 'person.recovered', personId });
    const data = { login, disabled: false, passwordHash: null, totpSecret: null, totpStep: null };
    return tx.person.update({ where: { id: personId }, data });
  });
  return { link: await createResetLink(deps, actor, person), email: login };
}

export function replaceOperatorToken({ db }: Pick<Deps, 'db'>, adminTokenDigest: string): Promise<void> {
  return db.unscoped.$transaction(async (tx) => {
    await tx.installation.updateMany({ data: { adminTokenDigest } });
    await recordChange(tx, { actor, tenantId: INSTALLATION }, { type: 'operator_token.replaced' });
  });
}
