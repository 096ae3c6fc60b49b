// The only place where a server's active deployment changes. Deploys, rollbacks and promotions all come through
// `requestRelease`, under a lock on the server's row. The caller announces the server once its work has committed.
import { randomUUIDv7 } from 'node:crypto';
import { Prisma, type Hold, type Server, type Tx } from '@fusegate/prisma';
import { countsSchema, Fault, readManifest, type Manifest } from '@fusegate/sdk/contracts';
import type { ServerScope } from '../access/guard.ts';
import { recordChange } from '../audit/change.ts';
import { authorSchema, toAuthor, whyNotApprover, type Author, type UPSTREAM } from './authors.ts';
import { compareOn, countChanges, type Counts } from './contract-diff.ts';

const EVENTS = {
  deploy: 'deployment.activated',
  rollback: 'deployment.rolled_back',
  promotion: 'deployment.promoted',
} as const;

export type ReleaseScope = Omit<ServerScope, 'actor'> & { actor: ServerScope['actor'] | typeof UPSTREAM };

interface Step {
  deploymentId: string;
  via: Hold['via'];
  counts: Counts;
}

export type Outcome = { status: 'unchanged' | 'activated' | 'held'; counts: Counts };

export async function lockServer(tx: Tx, serverId: string): Promise<Server> {
  await tx.$executeRaw`SELECT FROM servers WHERE id = ${serverId}::uuid FOR NO KEY UPDATE`;
  return tx.server.findUniqueOrThrow({ where: { id: serverId } });
}

/** For whatever would put a bundle on a server, or take one from it. */
export function requireHosted({ kind, name }: Server): void {
  if (kind !== 'hosted')
    throw new Fault('conflict', `"${name}" is a ${kind} server, which runs no bundle. Use a hosted server.`);
}

export async function loadManifest(tx: Tx, id: string): Promise<Manifest> {
  return readManifest(await tx.deployment.findUniqueOrThrow({ where: { id }, select: { manifest: true } }));
}

/** The deployment's author, and whoever asked for it to serve. */
export async function authorsOf(tx: Tx, { deploymentId: id, requester }: Hold): Promise<Author[]> {
  const { author } = await tx.deployment.findUniqueOrThrow({ where: { id }, select: { author: true } });
  return [author, requester].map((each) => authorSchema.parse(each));
}

async function endHold(tx: Tx, scope: ReleaseScope, hold: Hold, type: string): Promise<void> {
  await tx.hold.delete({ where: { id: hold.id } });
  await recordChange(tx, scope, { type, holdId: hold.id, deploymentId: hold.deploymentId });
}

async function activate(
  tx: Tx,
  scope: ReleaseScope,
  server: Server,
  step: Step & { approver?: Author },
): Promise<void> {
  const { deploymentId, via, counts, approver } = step;
  const baseId = server.activeDeploymentId;
  await tx.server.update({ where: { id: server.id }, data: { activeDeploymentId: deploymentId } });
  const { hash, commit } = await tx.deployment.update({
    where: { id: deploymentId },
    data: { baseId, counts, activatedAt: new Date(), approver: approver ?? Prisma.DbNull },
    select: { hash: true, commit: true },
  });
  const details = { deploymentId, bundleHash: hash, commit, previousDeploymentId: baseId, changes: counts };
  await recordChange(tx, scope, { type: EVENTS[via], ...details });
}

async function hold(tx: Tx, scope: ReleaseScope, server: Server, { deploymentId, via, counts }: Step): Promise<void> {
  const { tenantId, serverId, actor } = scope;
  const id = randomUUIDv7();
  await tx.hold.create({ data: { id, tenantId, serverId, deploymentId, via, counts, requester: toAuthor(actor) } });
  await tx.deployment.updateMany({
    where: { id: deploymentId, activatedAt: null },
    data: { baseId: server.activeDeploymentId, counts },
  });
  await recordChange(tx, scope, { type: 'deployment.held', holdId: id, deploymentId, via, changes: counts });
}

/** The newest request is the one that stands, so a hold never outlives the deployment that it was compared with. */
export async function requestRelease(tx: Tx, scope: ReleaseScope, request: Omit<Step, 'counts'>): Promise<Outcome> {
  const server = await lockServer(tx, scope.serverId);
  const { activeDeploymentId: activeId, approval } = server;
  const earlier = await tx.hold.findUnique({ where: { serverId: server.id } });
  if (earlier) await endHold(tx, scope, earlier, 'deployment.superseded');
  if (request.deploymentId === activeId) return { status: 'unchanged', counts: countChanges([]) };

  const active = activeId ? await loadManifest(tx, activeId) : undefined;
  const counts = countChanges(compareOn(server, active, await loadManifest(tx, request.deploymentId)));
  // A reworded description is how a remote server would turn on its users, so there no change is too small.
  const isHeld =
    (server.kind === 'remote' && activeId !== null) ||
    approval === 'all' ||
    (approval === 'risky' && counts.breaking + counts.risky > 0);
  await (isHeld ? hold : activate)(tx, scope, server, { ...request, counts });
  return { status: isHeld ? 'held' : 'activated', counts };
}

async function lockHold(tx: Tx, { serverId }: ServerScope, id: string): Promise<{ server: Server; held: Hold }> {
  const server = await lockServer(tx, serverId);
  const held = await tx.hold.findUnique({ where: { id, serverId } });
  if (held) return { server, held };
  throw new Fault(
    'not_found',
    'No such hold. It was decided, or a newer request replaced it. Review what is held now.',
  );
}

/** Resolves with the id of the deployment that now serves. */
export async function approve(tx: Tx, scope: ServerScope, holdId: string): Promise<string> {
  const { server, held } = await lockHold(tx, scope, holdId);
  const refusal = whyNotApprover(scope.actor, await authorsOf(tx, held), server);
  if (refusal) throw new Fault('forbidden', refusal);
  await endHold(tx, scope, held, 'deployment.approved');
  await activate(tx, scope, server, {
    ...held,
    counts: countsSchema.parse(held.counts),
    approver: toAuthor(scope.actor),
  });
  return held.deploymentId;
}

export async function reject(tx: Tx, scope: ServerScope, holdId: string): Promise<void> {
  const { held } = await lockHold(tx, scope, holdId);
  await endHold(tx, scope, held, 'deployment.rejected');
}
