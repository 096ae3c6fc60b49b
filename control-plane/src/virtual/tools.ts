// What a server lists, a virtual one too, by the rules that the gateway applies.
import { MAX_NESTING, membersSchema, renameTools, type MemberSetting } from '@fusegate/platform';
import type { Tx } from '@fusegate/prisma';
import type { Manifest, ManifestTool } from '@fusegate/sdk/contracts';
import { loadManifest } from '../releases/release.ts';

/** The members of each of a tenant's virtual servers, by its id. */
export type Compositions = Map<string, MemberSetting[]>;

export interface Tool {
  id: string;
  name: string;
  /** As the server that runs it declares it. */
  declared: ManifestTool;
  /** Of a virtual server's tool: the member that it comes from, and what it is there. */
  origin?: { member: MemberSetting; tool: Tool };
  /** Why it is withheld. */
  flaw?: string | undefined;
}

export async function readCompositions(tx: Tx): Promise<Compositions> {
  const rows = await tx.composition.findMany();
  return new Map(rows.map(({ serverId, members }) => [serverId, membersSchema.parse(members)]));
}

/** The virtual servers that have this one among their members, or among those of their members. */
export function holdersOf(compositions: Compositions, serverId: string): string[] {
  const reached = new Set([serverId]);
  for (let depth = 0; depth < MAX_NESTING; depth++) {
    for (const [id, members] of compositions) if (members.some((each) => reached.has(each.serverId))) reached.add(id);
  }
  return [...reached].slice(1);
}

async function loadActive(tx: Tx, serverId: string): Promise<Manifest | undefined> {
  const server = await tx.server.findUnique({ where: { id: serverId } });
  return server?.activeDeploymentId ? loadManifest(tx, server.activeDeploymentId) : undefined;
}

export function isListed({ flaw }: Tool): boolean {
  return flaw === undefined;
}

/** Lists withheld tools too, and reads each server once. `compositions` must hold no cycle. */
export function createToolLister(tx: Tx, compositions: Compositions): (serverId: string) => Promise<Tool[]> {
  const known = new Map<string, Tool[]>();
  return async function listTools(serverId) {
    let tools = known.get(serverId);
    if (tools) return tools;
    const members = compositions.get(serverId) ?? [];
    const own = members.length > 0 ? undefined : await loadActive(tx, serverId);
    tools = own?.tools.map((declared) => ({ id: declared.id, name: declared.listing.name, declared })) ?? [];
    for (const member of members) {
      const offered = (await listTools(member.serverId)).filter(isListed);
      for (const { tool, ...named } of renameTools(member, offered, members)) {
        tools.push({ ...named, declared: tool.declared, origin: { member, tool } });
      }
    }
    known.set(serverId, tools);
    return tools;
  };
}

/** What the tool is called on one of the members that it comes through, if it does. */
export function nameOn({ origin }: Tool, serverId: string): string | undefined {
  return origin && (origin.member.serverId === serverId ? origin.tool.name : nameOn(origin.tool, serverId));
}

/** The active deployment's manifest, or what stands for one on a virtual server. */
export async function loadOffered(tx: Tx, serverId: string): Promise<Manifest | undefined> {
  const { kind, name } = await tx.server.findUniqueOrThrow({ where: { id: serverId } });
  if (kind !== 'virtual') return loadActive(tx, serverId);
  const composed = await createToolLister(tx, await readCompositions(tx))(serverId);
  const tools = composed
    .filter(isListed)
    .map((tool) => ({ ...tool.declared, id: tool.id, listing: { ...tool.declared.listing, name: tool.name } }));
  return { name, version: '0.0.0', tools, credentials: {} };
}
