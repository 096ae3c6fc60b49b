// Makes a virtual server out of what is stored of its members. It asks no member anything, so none can hold it up.
import { renameTools, type MemberSetting } from '@fusegate/platform';
import { catalogOf, renameOffer, type Catalog } from '../catalog.ts';
import type { Server } from '../directory/servers.ts';
import { nextStop } from './route.ts';

export interface Member {
  setting: MemberSetting;
  /** Absent when it is deleted, cannot be read, or has more tools than there is room for. */
  server: Server | undefined;
}

function composeCatalog(members: Member[]): Catalog {
  const settings = members.map(({ setting }) => setting);
  const tool = members.flatMap(({ setting, server }) =>
    renameTools(setting, server?.catalog.lists.tool ?? [], settings)
      .filter(({ flaw }) => !flaw)
      .map(({ tool: offer, id, name }) => renameOffer({ prefix: setting.prefix, offer }, { id, name })),
  );
  return catalogOf({ tool, prompt: [], resource: [], template: [] });
}

function offerTheSame(members: Member[], previous: Server): boolean {
  const before = [...(previous.members?.values() ?? [])];
  return (
    before.length === members.length &&
    members.every(
      ({ setting, server }, index) =>
        server?.catalog === before[index]?.server?.catalog &&
        JSON.stringify(setting) === JSON.stringify(before[index]?.setting),
    )
  );
}

/** A tool is closed when any server on its way closes it, and must pass the limits of them all. */
export function compose(own: Server, members: Member[], previous: Server | undefined): Server {
  const server: Server = {
    ...own,
    release: undefined,
    members: new Map(members.map((member) => [member.setting.prefix, member])),
    catalog: previous && offerTheSame(members, previous) ? previous.catalog : composeCatalog(members),
    whyClosed(principalId, offer) {
      const next = offer && nextStop(server, offer);
      return own.whyClosed(principalId, offer) ?? next?.server.whyClosed(principalId, next.offer);
    },
    limitsFor(principalId, offer) {
      const next = nextStop(server, offer);
      return [...own.limitsFor(principalId, offer), ...(next?.server.limitsFor(principalId, next.offer) ?? [])];
    },
  };
  return server;
}

const NONE: ReadonlySet<string> = new Set();
const idsByMembers = new WeakMap<object, ReadonlySet<string>>();

/** Of its members, and of theirs. Every notice asks this of every open call. */
export function memberIdsOf({ members }: Server): ReadonlySet<string> {
  if (!members) return NONE;
  let ids = idsByMembers.get(members);
  if (!ids) {
    const below = ({ setting, server }: Member): string[] => [setting.serverId, ...(server ? memberIdsOf(server) : [])];
    idsByMembers.set(members, (ids = new Set(members.values().flatMap(below))));
  }
  return ids;
}
