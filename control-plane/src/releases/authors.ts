import type { Server } from '@fusegate/prisma';
import * as z from 'zod';
import { personBehind, type Actor } from '../access/actor.ts';
import { hasRole } from '../access/roles.ts';

/** Kept as it was at the time, so that it outlasts the token or account. */
export const authorSchema = z.object({
  kind: z.enum(['person', 'token', 'operator', 'upstream']),
  name: z.string(),
  personId: z.uuid().nullable().describe("The person, or the one who made the token. Null for the operator's token"),
});

export type Author = z.infer<typeof authorSchema>;

/** Acts when a remote server is found to have changed. Nobody here did it. */
export const UPSTREAM = { kind: 'upstream' } as const;

export function toAuthor(actor: Actor | typeof UPSTREAM): Author {
  if (actor.kind === UPSTREAM.kind) return { kind: 'upstream', name: 'the remote server', personId: null };
  const personId = personBehind(actor);
  if (actor.kind !== 'operator')
    return { kind: actor.kind === 'member' ? 'person' : 'token', name: actor.name, personId };
  return actor.person
    ? { kind: 'person', name: actor.person.name, personId }
    : { kind: 'operator', name: 'operator', personId };
}

/** Nothing when the actor may approve what these authors asked for. */
export function whyNotApprover(actor: Actor, authors: Author[], server: Server): string | undefined {
  if (server.kind === 'remote') {
    if (!hasRole(actor, 'admin'))
      return 'Approving a change to a remote server needs the role "admin" or a higher one.';
    // The change is an outsider's, so any admin is a second pair of eyes.
    if (server.approval === 'off') return undefined;
  }
  const { kind, personId } = toAuthor(actor);
  if (kind !== 'person') return 'A person approves a deployment, not a token. Use the dashboard, or "mcpfusion login".';
  // Whoever has an operator's account is taken to hold the operator's token too.
  const isOwn = authors.some(
    (author) =>
      author.kind !== 'upstream' && (author.personId === personId || (!author.personId && actor.kind === 'operator')),
  );
  return isOwn ? 'You, or a token of yours, deployed this or asked for it. Someone else must approve it.' : undefined;
}
