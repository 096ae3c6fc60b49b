// Decides where a connection may go, and opens none. The caller must dial one of the very addresses given here, so
// that a name which answers differently the second time gains nothing.
import { networkInterfaces } from 'node:os';
import { Fault } from '@fusegate/sdk/contracts';
import { contains, destinationOf, isPublic, readCidr, type Address, type Cidr } from './addresses.ts';
import { matchesHost } from './host-patterns.ts';
import type { EgressPolicy } from './policy.ts';
import { createResolver, type Resolve } from './resolve.ts';

export interface PermitSettings {
  /** Open to every tenant, on every port. */
  allowPrivate: Cidr[];
  /** Our own PostgreSQL and Redis, which stay closed even when their range is opened. */
  neverDial: { host: string; port: number }[];
  /** The default is the system's resolver. */
  resolve?: Resolve;
}

export interface Endpoint {
  host: string;
  port: number;
  isEncrypted: boolean;
}

export type Permit = (policy: EgressPolicy, endpoint: Endpoint) => Promise<string[]>;

const WEB_PORTS = [80, 443];

// No refusal says what a name resolved to, which would map the operator's network.
function refuse(host: string, reason: string): Fault {
  return new Fault('egress_denied', `The request to ${host} was refused: ${reason}.`);
}

/** Comes before a name is resolved, since even a DNS query carries data out. */
export function checkHost({ allowHosts }: EgressPolicy, host: string): void {
  if (!allowHosts || matchesHost(allowHosts, host)) return;
  throw refuse(
    host,
    "it is not in this server's egressHosts. Add it there; an address that is not public also needs FUSEGATE_EGRESS_ALLOW_PRIVATE",
  );
}

function isThisMachine(address: Address): boolean {
  return (
    ['loopback', 'unspecified'].includes(address.range()) ||
    Object.values(networkInterfaces()).some((entries) => entries?.some((own) => own.address === address.toString()))
  );
}

/** A service on this machine may listen on all of its addresses, so they count as one. */
function machineOf(ip: string): string {
  const address = destinationOf(ip);
  return isThisMachine(address) ? 'this machine' : address.toString();
}

/** Traffic to this machine's own public address skips its firewall, so there only the web's ports count as public. */
function isPublicAt(ip: string, port: number): boolean {
  const address = destinationOf(ip);
  return isPublic(address) && (WEB_PORTS.includes(port) || !isThisMachine(address));
}

export function createPermit({ allowPrivate, neverDial, resolve }: PermitSettings): Permit {
  const addressesOf = createResolver(resolve);

  async function isOurStore(tenantId: string, addresses: string[], port: number): Promise<boolean> {
    // A host that is a path names a Unix socket, which no request can reach.
    const stores = neverDial.filter((store) => store.port === port && !store.host.startsWith('/'));
    const answers = await Promise.all(stores.map((store) => addressesOf(tenantId, store.host)));
    return answers.flat().some((own) => addresses.map(machineOf).includes(machineOf(own)));
  }

  return async (policy, { host, port, isEncrypted }) => {
    checkHost(policy, host);
    const openings = policy.openings?.filter(({ ports }) => !ports || ports.includes(port)) ?? [];
    const ranges = [...allowPrivate, ...openings.map(({ cidr }) => readCidr(cidr))];
    const isOpened = (ip: string): boolean => ranges.some((cidr) => cidr && contains(cidr, destinationOf(ip)));

    const reachable = (await addressesOf(policy.tenantId, host)).filter((ip) => isOpened(ip) || isPublicAt(ip, port));
    if (reachable.length === 0) {
      throw refuse(
        host,
        "its address is not public. The operator can open it with FUSEGATE_EGRESS_ALLOW_PRIVATE, or in this tenant's egressOpenings",
      );
    }
    const permitted = isEncrypted || policy.allowsPlaintext ? reachable : reachable.filter(isOpened);
    if (permitted.length === 0) {
      throw refuse(host, 'it must use TLS, such as https:, unless the operator has opened the address');
    }
    // When the store cannot be looked up, any address might be its own.
    const isClosed = await isOurStore(policy.tenantId, permitted, port).catch(() => true);
    if (isClosed) {
      throw refuse(
        host,
        `port ${port} there belongs to the platform, and FUSEGATE_EGRESS_ALLOW_PRIVATE does not open it`,
      );
    }
    return permitted;
  };
}
