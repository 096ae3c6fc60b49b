// Which tools a connector's state machine offers a principal just now. The connector itself refuses the others.
import type { Database } from '@fusegate/prisma';
import { fsmStateKey } from '@fusegate/sdk/contracts';
import type { Offer } from './catalog.ts';
import type { Server } from './directory/servers.ts';
import { readState } from './services/state.ts';
import { lastStop } from './virtual/route.ts';

async function readFsmState(db: Database, server: Server, principalId: string): Promise<string | undefined> {
  const fsm = server.release?.manifest.fsm;
  if (!fsm) return undefined;
  const { tenantId } = server;
  const saved = await readState(db, { tenantId, serverId: server.id, key: fsmStateKey({ tenantId, id: principalId }) });
  // A state that a later deployment no longer has counts as the first.
  const known = Object.keys(fsm.transitions ?? {}).concat(
    server.catalog.lists.tool.flatMap(({ states }) => states ?? []),
  );
  return known.find((name) => JSON.stringify(name) === saved) ?? fsm.initial;
}

/** Each member of a virtual server has a state of its own. */
export async function offeredNow(
  db: Database,
  { server, principalId }: { server: Server; principalId: string },
  offers: Offer[],
): Promise<Offer[]> {
  const ownerOf = (offer: Offer): Server => lastStop(server, offer).server;
  const owners = new Set(offers.filter(({ states }) => states).map(ownerOf));
  if (owners.size === 0) return offers;
  const current = new Map(
    await Promise.all(
      owners.values().map(async (owner) => [owner, await readFsmState(db, owner, principalId)] as const),
    ),
  );
  return offers.filter((offer) => {
    const state = offer.states && current.get(ownerOf(offer));
    return state === undefined || offer.states?.includes(state);
  });
}
