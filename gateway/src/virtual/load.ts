import { fitMembers, MAX_NESTING, membersSchema, type Log, type MemberSetting } from '@fusegate/platform';
import type { Cache } from '../directory/cache.ts';
import type { ReleaseDeps } from '../directory/release.ts';
import type { ReadRows } from '../directory/rows.ts';
import { loadServer, type Server } from '../directory/servers.ts';
import { compose } from './compose.ts';

type LoadDeps = ReleaseDeps & { servers: Cache<Server>; readRows: ReadRows; log: Log };

interface Place {
  tenantId: string;
  serverId: string;
  /** The virtual servers that lead to it. */
  depth: number;
}

/** A server that has been read. A virtual one is composed only once there is known to be room for its tools. */
interface Found {
  size: number;
  build(): Server | undefined;
}

function asFound(server: Server | undefined): Found {
  return { size: server?.catalog.lists.tool.length ?? 0, build: () => server };
}

async function find(
  deps: LoadDeps,
  { tenantId, serverId, depth }: Place,
  previous: Server | undefined,
): Promise<Found> {
  const own = await loadServer(deps, { tenantId, serverId }, previous);
  if (own?.kind !== 'virtual') return asFound(own);
  const { settings, nested } = await deps.db.asTenant(tenantId, async (tx) => {
    const row = await tx.composition.findUnique({ where: { serverId } });
    // Reads on either side of an edit can see a cycle that never was. The edit's notice brings another read.
    const listed = row && depth < MAX_NESTING ? membersSchema.parse(row.members) : [];
    const where = { serverId: { in: listed.map((setting) => setting.serverId) } };
    return { settings: listed, nested: await tx.composition.findMany({ where, select: { serverId: true } }) };
  });

  async function findMember({ serverId: id, prefix }: MemberSetting): Promise<Found> {
    const known = previous?.members?.get(prefix)?.server;
    try {
      // Not a virtual one through the cache, where two reads could wait for each other. No `peek`, which would add
      // the member's age to this entry's.
      return nested.some((row) => row.serverId === id)
        ? await find(deps, { tenantId, serverId: id, depth: depth + 1 }, known?.id === id ? known : undefined)
        : asFound(await deps.servers.load(`${tenantId}/${id}`));
    } catch (error) {
      deps.log.error({ err: error, serverId, memberId: id }, 'could not read a member, whose tools are left out');
      return asFound(undefined);
    }
  }

  const found = await Promise.all(settings.map(async (setting) => ({ setting, ...(await findMember(setting)) })));
  const { fitting, size } = fitMembers(found);
  return {
    size,
    build() {
      const members = found.map((each) => ({
        setting: each.setting,
        server: fitting.includes(each) ? each.build() : undefined,
      }));
      return compose(own, members, previous);
    },
  };
}

/** Reads any server, and a virtual one with its members. All are read as one tenant, so no other's can be among them. */
export async function loadWithMembers(
  deps: LoadDeps,
  place: Omit<Place, 'depth'>,
  previous: Server | undefined,
): Promise<Server | undefined> {
  return (await find(deps, { ...place, depth: 0 }, previous)).build();
}
