// Who may read a waiting call's arguments and approve it. An agent can come by a token or a CLI's sign-in, so an
// approver is a person in a browser; and the caller is whoever answers for the principal that called.
import type { CallApproval } from '@fusegate/prisma';
import type { Actor } from '../access/actor.ts';
import { isAtLeast } from '../access/roles.ts';
import type { Deps } from '../deps.ts';
import type { SignedIn } from '../people/sessions.ts';
import { callerSchema } from './shapes.ts';

export interface Decider {
  actor: Actor;
  /** Nothing for a token. */
  signedIn: SignedIn | undefined;
}

async function isCaller({ db }: Deps, { person }: SignedIn, request: CallApproval): Promise<boolean> {
  const { kind, id, email, personId } = callerSchema.parse(request.caller);
  // Whoever has an operator's account is taken to hold the operator's token too, and so the tokens that it made.
  if (kind !== 'jwt') return personId ? personId === person.id : person.operator;
  if (email?.toLowerCase() === person.email.toLowerCase()) return true;
  const identities = await db.unscoped.identity.findMany({
    where: { personId: person.id },
    select: { subject: true, provider: { select: { issuer: true } } },
  });
  return identities.some(({ provider, subject }) => id === `${provider.issuer}#${subject}`);
}

/** Denying lets nothing run, so a token or the caller may do it. */
export function mayDeny(actor: Actor, { approverRole }: CallApproval): boolean {
  return actor.kind === 'operator' || (actor.kind !== 'deploy' && isAtLeast(actor.role, approverRole));
}

/** Nothing when they may approve it. */
export async function whyNotCallApprover(
  deps: Deps,
  { actor, signedIn }: Decider,
  request: CallApproval,
): Promise<string | undefined> {
  if (!mayDeny(actor, request)) return `Deciding this call needs the role "${request.approverRole}" or a higher one.`;
  if (!signedIn?.sessionDigest) return 'A person approves a call in the dashboard. A token or the CLI cannot.';
  if (request.allowSelf || !(await isCaller(deps, signedIn, request))) return undefined;
  return 'This call is yours, or comes from a token of yours. Someone else must approve it.';
}
