import { formatEvent } from '@fusegate/platform';
import type { Tx } from '@fusegate/prisma';
import type { Actor } from '../access/actor.ts';

/** Stands in for a tenant's id wherever something belongs to the installation, which has an audit log of its own. */
export const INSTALLATION = '00000000-0000-0000-0000-000000000000';

/**
 * Whoever caused an event: an actor, a person seeing to their own account, a stranger, an OAuth client, or a
 * remote server's upstream.
 */
export type Author =
  Actor | { kind: 'person' | 'client'; id: string; name: string } | { kind: 'anonymous' } | { kind: 'upstream' };

type Change = { type: string; [detail: string]: unknown };

interface Scope {
  actor: Author;
  tenantId: string;
  serverId?: string;
}

export function asAuthor({ id, name }: { id: string; name: string }): Author {
  return { kind: 'person', id, name };
}

export function principalOf(author: Author): object {
  if (author.kind === 'anonymous' || author.kind === 'upstream') return author;
  if (author.kind === 'operator') return { kind: 'operator', ...author.person };
  const kind = { api: 'token', deploy: 'token', member: 'person', person: 'person', client: 'client' }[author.kind];
  return { kind, id: author.id, name: author.name };
}

function formatChange({ actor, tenantId, serverId }: Scope, { type, ...details }: Change): string {
  return formatEvent({ type, tenantId, serverId, principal: principalOf(actor), ...details });
}

/**
 * Puts an admin change's event in the outbox, so that the two commit together or not at all. What the operator does
 * inside a tenant goes to the installation's log as well.
 */
export function recordChange(tx: Tx, scope: Scope, change: Change): Promise<void> {
  return recordChanges(tx, [{ scope, change }]);
}

/** In two statements, so that thousands fit in a transaction's time. */
export async function recordChanges(tx: Tx, changes: { scope: Scope; change: Change }[]): Promise<void> {
  if (changes.length === 0) return;
  await tx.auditOutbox.createMany({
    data: changes.map(({ scope, change }) => ({ tenantId: scope.tenantId, events: formatChange(scope, change) })),
  });
  const own = changes
    .filter(({ scope }) => scope.actor.kind === 'operator' && scope.tenantId !== INSTALLATION)
    .map(({ scope, change }) =>
      formatChange({ ...scope, tenantId: INSTALLATION }, { ...change, inTenantId: scope.tenantId }),
    );
  if (own.length === 0) return;
  await tx.$executeRaw`SELECT public.append_installation_outbox(line) FROM string_to_table(${own.join('\n')}, chr(10)) line`;
}

/** What happens to an account goes to the installation's log, and to that of each tenant it belongs to. */
export async function recordAccountChange(
  unscoped: Tx,
  actor: Author,
  change: Change & { personId: string },
): Promise<void> {
  const members = await unscoped.member.findMany({ where: { personId: change.personId }, select: { tenantId: true } });
  for (const { tenantId } of [{ tenantId: INSTALLATION }, ...members]) {
    await unscoped.auditOutbox.createMany({ data: { tenantId, events: formatChange({ actor, tenantId }, change) } });
  }
}
