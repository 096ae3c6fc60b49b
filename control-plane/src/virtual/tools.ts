// What a server lists, a virtual one too, by the rules that the gateway applies.
import {
  fitMembers,
  MAX_NESTING,
  MAX_OFFERED_TOOLS,
  membersSchema,
  renameTools,
  type MemberSetting,
} from '@fusegate/platform';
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
}

interface Listing {
  tools: Tool[];
  /** What is left out, and why, with the ids of the members that it would have come through. */
  withheld: { reason: string; through: string[] }[];
  /** The tools of the hosted and remote servers behind it, chosen or not. */
  size: number;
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

function idsOn({ origin }: Tool): string[] {
  return origin ? [origin.member.serverId, ...idsOn(origin.tool)] : [];
}

function composeListing(members: (Listing & { member: MemberSetting })[]): Listing {
  const settings = members.map(({ member }) => member);
  const { fitting, size } = fitMembers(members);
  const listing: Listing = { tools: [], withheld: [], size };
  for (const each of members) {
    const { member } = each;
    if (!fitting.includes(each)) {
      const reason = `The member "${member.prefix}" takes what the members offer past ${MAX_OFFERED_TOOLS} tools`;
      listing.withheld.push({ reason, through: [member.serverId] });
      continue;
    }
    for (const { id, name, flaw, tool } of renameTools(member, each.tools, settings)) {
      const renamed = { id, name, declared: tool.declared, origin: { member, tool } };
      if (flaw) listing.withheld.push({ reason: `The name "${name}" ${flaw}`, through: idsOn(renamed) });
      else listing.tools.push(renamed);
    }
  }
  return listing;
}

/** Reads each server once. `compositions` must hold no cycle. */
export function createLister(tx: Tx, compositions: Compositions): (serverId: string) => Promise<Listing> {
  const known = new Map<string, Listing>();
  async function read(serverId: string): Promise<Listing> {
    const settings = compositions.get(serverId);
    if (!settings) {
      const { tools = [] } = (await loadActive(tx, serverId)) ?? {};
      const named = tools.map((declared) => ({ id: declared.id, name: declared.listing.name, declared }));
      return { tools: named, withheld: [], size: tools.length };
    }
    return composeListing(
      await Array.fromAsync(settings, async (member) => ({ ...(await list(member.serverId)), member })),
    );
  }
  async function list(serverId: string): Promise<Listing> {
    const listing = known.get(serverId) ?? (await read(serverId));
    known.set(serverId, listing);
    return listing;
  }
  return list;
}

/** What the tool is called on one of the members that it comes through, if it does. */
export function nameOn({ origin }: Tool, serverId: string): string | undefined {
  return origin && (origin.member.serverId === serverId ? origin.tool.name : nameOn(origin.tool, serverId));
}

/** The active deployment's manifest, or what stands for one on a virtual server. */
export async function loadOffered(tx: Tx, serverId: string): Promise<Manifest | undefined> {
  const { kind, name } = await tx.server.findUniqueOrThrow({ where: { id: serverId } });
  if (kind !== 'virtual') return loadActive(tx, serverId);
  const composed = await createLister(tx, await readCompositions(tx))(serverId);
  const tools = composed.tools.map((tool) => ({
    ...tool.declared,
    id: tool.id,
    listing: { ...tool.declared.listing, name: tool.name },
  }));
  return { name, version: '0.0.0', tools, credentials: {} };
}
