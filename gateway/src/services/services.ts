// The host's side of `HostServices`. The server is the one whose isolate asked, so nothing in a request can reach
// another's leases, state or counters. Every failure is a Fault that the guest may read.
import { toFault, type Backends, type Log } from '@fusegate/platform';
import type { Database } from '@fusegate/prisma';
import type { CallServices } from '@fusegate/sandbox';
import { Fault } from '@fusegate/sdk/contracts';
import { createCounters } from './counters.ts';
import { Holdings } from './holdings.ts';
import { parseRequest, REQUESTS } from './requests.ts';

interface ServicesDeps {
  db: Database;
  backends: Pick<Backends, 'admit' | 'lease'>;
  now: () => number;
  log: Log;
}

interface Asker {
  tenantId: string;
  serverId: string;
}

export interface Services {
  /** For one call. Whatever it holds ends with `close`. */
  open(asker: Asker): CallServices;
  close(): Promise<void>;
}

export function createServices({ db, backends, now, log }: ServicesDeps): Services {
  const countCall = createCounters(backends.admit, now);

  function open(asker: Asker): CallServices {
    const holdings = new Holdings({ ...asker, db, lease: backends.lease });

    async function answer(service: string, json: string): Promise<unknown> {
      switch (service) {
        case 'lease':
          return holdings.lease(parseRequest(REQUESTS.lease, json).name);
        case 'loadState':
          return holdings.load(parseRequest(REQUESTS.loadState, json).key);
        case 'saveState': {
          const request = parseRequest(REQUESTS.saveState, json);
          return holdings.save(request.key, request.json);
        }
        case 'admit':
          return countCall(asker, parseRequest(REQUESTS.admit, json));
        default:
          throw new Fault('not_found', 'This host has no such service.');
      }
    }

    return {
      ask: (service, json) =>
        answer(service, json).then(
          (value) => JSON.stringify(value ?? null),
          (error: unknown) => Promise.reject(toFault(error, log)),
        ),
      close: () => holdings.end(),
    };
  }

  return { open, async close() {} };
}
