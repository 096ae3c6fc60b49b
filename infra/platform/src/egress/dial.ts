// Every socket of the guard is opened here, to the very address that was checked, so a name that answers differently
// the second time gains nothing. Which names may be asked for is left to the caller.
import { lookup } from 'node:dns/promises';
import { isIP, type Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { Fault } from '@fusegate/sdk/contracts';
import { buildConnector } from 'undici';
import { destinationOf, isOpen, withoutBrackets, type Cidr } from './addresses.ts';

export interface DialPolicy {
  allowPrivate: Cidr[];
  /** Our own PostgreSQL and Redis, which stay closed even when their range is opened. */
  neverDial: { host: string; port: number }[];
  /** Gives the IP addresses of a name. The default is the system's resolver. */
  resolve?: (hostname: string) => Promise<string[]>;
}

const CONNECT_TIMEOUT_MS = 10_000;
const MAX_ADDRESSES_TRIED = 4;

async function resolveWithSystem(hostname: string): Promise<string[]> {
  const answers = await lookup(hostname, { all: true, order: 'ipv4first' });
  return answers.map(({ address }) => address);
}

async function addressesOf(host: string, { resolve = resolveWithSystem }: DialPolicy): Promise<string[]> {
  const bare = withoutBrackets(host);
  return isIP(bare) === 0 ? resolve(bare) : [bare];
}

/** A service on this machine may listen on all of its addresses, so they count as one. */
function machineOf(ip: string): string {
  const address = destinationOf(ip);
  const isOwn =
    ['loopback', 'unspecified'].includes(address.range()) ||
    Object.values(networkInterfaces()).some((entries) => entries?.some((own) => own.address === address.toString()));
  return isOwn ? 'this machine' : address.toString();
}

async function permittedAddresses(host: string, port: number, policy: DialPolicy): Promise<string[]> {
  const open = (await addressesOf(host, policy)).filter((ip) => isOpen(ip, policy.allowPrivate));
  if (open.length === 0) {
    // The message leaves out what the name resolved to, which would map the operator's network.
    throw new Fault(
      'egress_denied',
      `The request to ${host} was refused: its address is not public. The operator can open its range with FUSEGATE_EGRESS_ALLOW_PRIVATE.`,
    );
  }
  // A host that is a path names a Unix socket, which no request can reach.
  const stores = policy.neverDial.filter((store) => store.port === port && !store.host.startsWith('/'));
  if (stores.length === 0) return open;
  const storeAddresses = await Promise.all(stores.map((store) => addressesOf(store.host, policy)));
  const closed = new Set(storeAddresses.flat().map(machineOf));
  if (open.some((ip) => closed.has(machineOf(ip)))) {
    throw new Fault(
      'egress_denied',
      `The request to ${host} was refused: port ${port} there belongs to the platform, and FUSEGATE_EGRESS_ALLOW_PRIVATE does not open it.`,
    );
  }
  return open;
}

export function createDialer(policy: DialPolicy): buildConnector.connector {
  const connect = buildConnector({ timeout: CONNECT_TIMEOUT_MS, allowH2: false });

  // `options.host` keeps the name, which is what TLS sends and verifies.
  const connectTo = (ip: string, options: buildConnector.Options): Promise<Socket> =>
    new Promise((resolve, reject) => {
      connect({ ...options, hostname: ip }, (error, socket) => (error ? reject(error) : resolve(socket)));
    });

  async function dial(options: buildConnector.Options): Promise<Socket> {
    const port = Number(options.port || (options.protocol === 'https:' ? 443 : 80));
    const addresses = await permittedAddresses(options.hostname, port, policy);
    let firstFailure: unknown;
    for (const ip of addresses.slice(0, MAX_ADDRESSES_TRIED)) {
      try {
        return await connectTo(ip, options);
      } catch (error) {
        firstFailure ??= error;
      }
    }
    throw firstFailure;
  }

  return (options, callback) => {
    dial(options).then(
      (socket) => callback(null, socket),
      (error: Error) => callback(error, null),
    );
  };
}
