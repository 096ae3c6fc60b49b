import { MAX_NESTING, membersSchema, type Log } from '@fusegate/platform';
import type { Cache } from '../directory/cache.ts';
import type { ReleaseDeps } from '../directory/release.ts';
import { loadServer, type Server } from '../directory/servers.ts';
import { compose, type Member } from './compose.ts';

type LoadDeps = ReleaseDeps & { servers: Cache<Server>; log: Log };

interface Place {
  tenantId: string;
  serverId: string;
  /** The virtual servers that lead to it. */
  depth: number;
}

/** Reads any server, and a virtual one with its members. All are read as one tenant, so no other's can be among them. */
export async function loadWithMembers(
  deps: LoadDeps,
  { tenantId, serverId, depth }: Place,
  previous: Server | undefined,
): Promise<Server | undefined> {
  const own = await loadServer(deps, { tenantId, serverId }, previous);
  if (own?.kind !== 'virtual') return own;
  const { settings, nested } = await deps.db.asTenant(tenantId, async (tx) => {
    const row = await tx.composition.findUnique({ where: { serverId } });
    // Reads on either side of an edit can see a cycle that never was. The edit's notice brings another read.
    const listed = row && depth < MAX_NESTING ? membersSchema.parse(row.members) : [];
    const where = { serverId: { in: listed.map((setting) => setting.serverId) } };
    return { settings: listed, nested: await tx.composition.findMany({ where, select: { serverId: true } }) };
  });

  async function loadMember(setting: Member['setting']): Promise<Member> {
    const id = setting.serverId;
    const known = previous?.members?.get(setting.prefix)?.server;
    try {
      // Not a virtual one through the cache, where two reads could wait for each other. No `peek`, which would add
      // the member's age to this entry's.
      const server = nested.some((row) => row.serverId === id)
        ? await loadWithMembers(
            deps,
            { tenantId, serverId: id, depth: depth + 1 },
            known?.id === id ? known : undefined,
          )
        : await deps.servers.load(`${tenantId}/${id}`);
      return { setting, server };
    } catch (error) {
      deps.log.error({ err: error, serverId, memberId: id }, 'could not read a member, whose tools are left out');
      return { setting, server: undefined };
    }
  }

  return compose(own, await Promise.all(settings.map(loadMember)), previous);
}
