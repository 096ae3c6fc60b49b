// Decides whether a person may connect a client to an audience, and records that they did. Consent is never remembered:
// anyone can claim a public client's id, so each request is shown to the person.
import { randomUUIDv7 } from 'node:crypto';
import type { Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { lockMembership, readStanding } from '../access/membership.ts';
import { asAuthor, INSTALLATION, recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { holdSession, type SignedIn } from '../people/sessions.ts';
import { CONNECTION_SECONDS } from './connections.ts';
import { keepClient } from './store.ts';

export interface ConsentRequest {
  signedIn: SignedIn;
  /** Null for the admin API. */
  serverId: string | null;
  clientId: string;
  clientName: string;
}

export type Verdict =
  | { kind: 'no-access' }
  | { kind: 'sign-in-again'; tenantId: string }
  | { kind: 'admin-api' }
  | {
      kind: 'server';
      tenantId: string;
      tenantName: string;
      serverName: string;
      untilMs: number;
      grants: { tools: string[]; readOnly: boolean }[];
    };

export async function judge({ now }: Deps, unscoped: Tx, { signedIn, serverId }: ConsentRequest): Promise<Verdict> {
  if (!serverId) return { kind: 'admin-api' };
  const server = await unscoped.server.findUnique({ where: { id: serverId } });
  if (!server) return { kind: 'no-access' };
  const { tenantId } = server;
  await lockMembership(unscoped, tenantId);
  const standing = await readStanding(unscoped, tenantId, signedIn);
  if (!standing) return { kind: 'no-access' };
  if (standing.acceptedUntilMs <= now()) return { kind: 'sign-in-again', tenantId };

  const { person, providerId } = signedIn;
  const identities = providerId ? await unscoped.identity.findMany({ where: { personId: person.id, providerId } }) : [];
  const groups = identities.map((identity) => ({ providerId, group: { in: identity.groups } }));
  const grants = await unscoped.accessEntry.findMany({ where: { serverId, OR: [{ personId: person.id }, ...groups] } });
  if (grants.length === 0) return { kind: 'no-access' };
  const { tenantName, acceptedUntilMs: untilMs } = standing;
  return { kind: 'server', tenantId, tenantName, serverName: server.name, untilMs, grants };
}

/** Resolves with the connection's id. */
export function connect(deps: Deps, request: ConsentRequest, lifeSeconds = CONNECTION_SECONDS): Promise<string> {
  const { signedIn, serverId, clientId, clientName } = request;
  const { person, providerId, signedInAt } = signedIn;
  return deps.db.unscoped.$transaction(async (tx) => {
    const verdict = await judge(deps, tx, request);
    if (verdict.kind !== 'server' && verdict.kind !== 'admin-api')
      throw new Fault('forbidden', 'Nothing was connected.');
    await holdSession(tx, signedIn);
    const { tenantId, untilMs } = verdict.kind === 'server' ? verdict : { tenantId: INSTALLATION, untilMs: Infinity };
    const id = randomUUIDv7();
    const expiresAt = new Date(Math.min(untilMs, deps.now() + lifeSeconds * 1000));
    await tx.connection.create({
      data: { id, personId: person.id, serverId, clientId, clientName, providerId, signedInAt, expiresAt },
    });
    await keepClient(deps, tx, clientId);
    await recordChange(
      tx,
      { actor: asAuthor(person), tenantId, serverId: serverId ?? undefined },
      { type: 'connection.created', connectionId: id, clientId, clientName, expiresAt },
    );
    return id;
  });
}
