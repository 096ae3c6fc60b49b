// Who may read a waiting call's arguments and approve it. An agent can come by a token or a CLI's sign-in, so an
// approver is a person in a browser; and the caller is whoever answers for the principal that called.
import type { CallApproval } from '@fusegate/prisma';
import * as z from 'zod';
import type { Actor } from '../access/actor.ts';
import { hasRole } from '../access/roles.ts';
import type { Deps } from '../deps.ts';
import type { SignedIn } from '../people/sessions.ts';
import { callerSchema } from './shapes.ts';

export interface Decider {
  actor: Actor;
  /** Nothing for a token. */
  signedIn: SignedIn | undefined;
}

/** `addresses` are the e-mail addresses in a JWT's claims. */
const storedCallerSchema = callerSchema.extend({ addresses: z.array(z.string()).default([]) });

async function isCaller({ db }: Deps, { person }: SignedIn, request: CallApproval): Promise<boolean> {
  const { kind, id, personId, addresses } = storedCallerSchema.parse(request.caller);
  const isTheirs = (address: string): boolean => address.toLowerCase() === person.email.toLowerCase();
  if (personId) {
    if (personId === person.id) return true;
    // Someone who signs in both with a password and through a provider is two people here, with one address.
    const behind = await db.unscoped.person.findUnique({ where: { id: personId } });
    return behind !== null && isTheirs(behind.email);
  }
  // Whoever has an operator's account is taken to hold the operator's token too, and so the tokens that it made.
  if (kind !== 'jwt') return person.operator;
  if (addresses.some(isTheirs)) return true;
  const identities = await db.unscoped.identity.findMany({
    where: { personId: person.id },
    select: { subject: true, provider: { select: { issuer: true } } },
  });
  return identities.some(({ provider, subject }) => id === `${provider.issuer}#${subject}`);
}

/** Denying lets nothing run, so a token or the caller may do it. */
export function mayDeny(actor: Actor, { approverRole }: CallApproval): boolean {
  return hasRole(actor, approverRole);
}

/** Nothing when they may approve it. */
export async function whyNotCallApprover(
  deps: Deps,
  { actor, signedIn }: Decider,
  request: CallApproval,
): Promise<string | undefined> {
  if (!mayDeny(actor, request))
    return `Deciding this call needs the role "${request.approverRole}" or a higher one. Send its link to someone who has it.`;
  if (!signedIn?.sessionDigest) return 'A person approves a call in the dashboard. A token or the CLI cannot.';
  if (request.allowSelf || !(await isCaller(deps, signedIn, request))) return undefined;
  return (
    'This call is yours, or comes from a token of yours, so someone else must approve it. ' +
    'If you work alone, let callers approve their own calls ("allowSelf") in the rule on the Policy tab, and have the agent call again.'
  );
}
