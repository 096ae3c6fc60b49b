import type { Tx } from '@fusegate/prisma';
import { createLister, holdersOf, nameOn, readCompositions, type Tool } from './tools.ts';

/** A virtual server through which a server's tools can be called. */
export interface WayIn {
  id: string;
  name: string;
  /** What each tool is called there, by its own name. */
  aliases: Map<string | undefined, Tool[]>;
}

export async function listWaysIn(tx: Tx, serverId: string): Promise<WayIn[]> {
  const compositions = await readCompositions(tx);
  const list = createLister(tx, compositions);
  const where = { id: { in: holdersOf(compositions, serverId) } };
  const ways: WayIn[] = [];
  for (const { id, name } of await tx.server.findMany({ where, orderBy: { id: 'asc' } })) {
    const { tools } = await list(id);
    const aliases = Map.groupBy(tools, (tool) => nameOn(tool, serverId));
    ways.push({ id, name, aliases });
  }
  return ways;
}
