import type { Prisma, Tx } from '@fusegate/prisma';
import { countsSchema } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { notFound } from '../access/guard.ts';
import { stored, timeSchema } from '../api/shapes.ts';
import { authorSchema } from './authors.ts';

export const deploymentSchema = z.object({
  id: z.uuid(),
  hash: z.string(),
  active: z.boolean(),
  status: z
    .enum(['active', 'held', 'retired', 'dropped'])
    .describe('A retired one has served; a dropped one never has'),
  author: stored(authorSchema).describe('Who first deployed this bundle'),
  commit: z.string().nullable().describe('As the CLI reported it'),
  promotedFromId: z.uuid().nullable().describe('The server that it was copied from'),
  baseId: z.uuid().nullable().describe('The deployment that it last replaced, or was to replace'),
  counts: stored(countsSchema),
  approver: stored(authorSchema).describe('Who approved its last activation, if it was held'),
  activatedAt: timeSchema.nullable(),
  createdAt: timeSchema,
});

type Described = z.output<typeof deploymentSchema>;

export async function listDeployments(
  tx: Tx,
  serverId: string,
  { where, ...page }: Pick<Prisma.DeploymentFindManyArgs, 'where' | 'orderBy' | 'take'>,
): Promise<Described[]> {
  const { activeDeploymentId } = await tx.server.findUniqueOrThrow({ where: { id: serverId } });
  const hold = await tx.hold.findUnique({ where: { serverId } });
  const omit = { bundle: true, manifest: true, sourceMap: true } as const;
  const rows = await tx.deployment.findMany({ ...page, where: { ...where, serverId }, omit });
  return rows.map((row) => {
    if (row.id === activeDeploymentId) return { ...row, active: true, status: 'active' };
    if (row.id === hold?.deploymentId)
      return { ...row, active: false, status: 'held', baseId: activeDeploymentId, counts: hold.counts };
    return { ...row, active: false, status: row.activatedAt ? 'retired' : 'dropped' };
  });
}

export async function readDeployment(tx: Tx, serverId: string, id: string): Promise<Described> {
  const [deployment] = await listDeployments(tx, serverId, { where: { id } });
  if (!deployment) throw notFound('deployment');
  return deployment;
}
