import { randomUUIDv7 } from 'node:crypto';
import type { Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { notFound, type ServerScope } from '../access/guard.ts';
import { authorSchema } from './authors.ts';
import { requireHosted } from './release.ts';

/**
 * Copies a deployment byte for byte, author included, and resolves with the copy's id. A role holds on all of a
 * tenant's servers, and row-level security hides those of any other.
 */
export async function copyDeployment(
  tx: Tx,
  { tenantId, serverId }: ServerScope,
  { fromServerId, deploymentId }: { fromServerId: string; deploymentId?: string },
): Promise<string> {
  const from = await tx.server.findUnique({ where: { id: fromServerId } });
  if (!from) throw notFound('server');
  if (from.id === serverId) throw new Fault('bad_request', 'fromServerId: must be another server. Roll back instead.');
  for (const server of [from, await tx.server.findUniqueOrThrow({ where: { id: serverId } })]) requireHosted(server);
  const id = deploymentId ?? from.activeDeploymentId;
  if (!id) throw new Fault('conflict', 'That server has nothing deployed, so there is nothing to promote.');
  const source = await tx.deployment.findUnique({ where: { id, serverId: from.id } });
  if (!source) throw notFound('deployment');
  if (!source.activatedAt) throw new Fault('conflict', 'That deployment has never served, so it cannot be promoted.');

  const { hash, bundle, manifest, sourceMap, commit } = source;
  const copied = { hash, bundle, manifest, sourceMap, commit, author: authorSchema.parse(source.author) };
  const data = { ...copied, id: randomUUIDv7(), tenantId, serverId, promotedFromId: from.id };
  await tx.deployment.createMany({ data, skipDuplicates: true });
  const copy = await tx.deployment.findUniqueOrThrow({
    where: { serverId_hash: { serverId, hash } },
    select: { id: true },
  });
  return copy.id;
}
