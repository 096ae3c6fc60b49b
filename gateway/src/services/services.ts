// The host's side of `HostServices`. The server is the one whose isolate asked, so nothing in a request can reach
// another's leases, state or counters. Every failure is a Fault that the guest may read.
import { toFault, type Backends, type Log } from '@fusegate/platform';
import type { Egress } from '@fusegate/platform/egress';
import type { Database } from '@fusegate/prisma';
import type { CallServices } from '@fusegate/sandbox';
import { Fault } from '@fusegate/sdk/contracts';
import { createCounters } from './counters.ts';
import { adviseToSet } from './credentials.ts';
import { createPools, type DatabaseOwner } from './databases/pools.ts';
import { DATABASE_LIMITS, type DatabaseLimits } from './databases/limits.ts';
import { Session } from './databases/session.ts';
import { Holdings } from './holdings.ts';
import { createLanes } from './lanes.ts';
import { ENDED, parseRequest, REQUESTS } from './requests.ts';

interface ServicesDeps {
  db: Database;
  backends: Pick<Backends, 'admit' | 'lease'>;
  egress: Egress;
  databaseLimits?: Partial<DatabaseLimits>;
  now: () => number;
  log: Log;
}

interface Asker extends DatabaseOwner {
  tenantId: string;
  serverId: string;
}

export interface Services {
  /** For one call. Whatever it holds ends with `close`. */
  open(asker: Asker): CallServices;
  close(): Promise<void>;
}

export function createServices({ db, backends, egress, databaseLimits, now, log }: ServicesDeps): Services {
  const countCall = createCounters(backends.admit, now);
  const inLane = createLanes();
  const limits = { ...DATABASE_LIMITS, ...databaseLimits };
  const pools = createPools(egress, limits);

  function open(asker: Asker): CallServices {
    const { tenantId, serverId } = asker;
    const holdings = new Holdings({ tenantId, serverId, db, inLane, lease: backends.lease });
    const sessions = new Map<string, Session>();
    let hasEnded = false;

    function sessionFor(credential: string): Session {
      const address = asker.databases.get(credential);
      if (!address) {
        const advice = adviseToSet(serverId, credential);
        throw new Fault('database_failed', `The credential ${credential} holds no postgres:// URL. ${advice}`);
      }
      const session = sessions.get(credential) ?? new Session(pools.acquire(asker, credential, address));
      sessions.set(credential, session);
      return session;
    }

    async function answer(service: string, json: string): Promise<string> {
      if (hasEnded) throw ENDED;
      switch (service) {
        case 'lease':
          await holdings.lease(parseRequest(REQUESTS.lease, json).name);
          return 'null';
        case 'loadState':
          return JSON.stringify(await holdings.load(parseRequest(REQUESTS.loadState, json).key));
        case 'saveState': {
          const request = parseRequest(REQUESTS.saveState, json);
          await holdings.save(request.key, request.json);
          return 'null';
        }
        case 'admit':
          return JSON.stringify(await countCall(asker, parseRequest(REQUESTS.admit, json)));
        case 'query': {
          const request = parseRequest(REQUESTS.query, json);
          return sessionFor(request.credential).query(request);
        }
        default:
          throw new Fault('not_found', 'This host has no such service.');
      }
    }

    return {
      ask: (service, json) => answer(service, json).catch((error: unknown) => Promise.reject(toFault(error, log))),
      close() {
        hasEnded = true;
        holdings.end();
        for (const session of sessions.values()) session.end();
      },
    };
  }

  return { open, close: () => pools.close() };
}
