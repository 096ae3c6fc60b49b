import { isIP } from 'node:net';
import { Fault } from '@fusegate/sdk/contracts';
import ipaddr from 'ipaddr.js';

export type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type Cidr = [network: Address, prefixBits: number];

const GLOBAL_UNICAST = ipaddr.parseCIDR('2000::/3');
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');
/** Azure serves each machine its configuration on this address, which lies in public space. */
const AZURE_WIRE_SERVER = ipaddr.parseCIDR('168.63.129.16/32');

/** An address without a prefix stands for itself. An IPv4 range must be in its IPv4 form. */
export function readCidr(text: string): Cidr | undefined {
  const [network = ''] = text.split('/');
  // ipaddr.js alone would also read "10/8" and "010.0.0.0/8", as ranges that the operator did not mean.
  const family = isIP(network);
  const cidr = text.includes('/') ? text : `${text}/${family === 4 ? 32 : 128}`;
  if (family === 0 || !ipaddr.isValidCIDR(cidr)) return undefined;
  const parsed = ipaddr.parseCIDR(cidr);
  return parsed[0].range() === 'ipv4Mapped' ? undefined : parsed;
}

/** Reads FUSEGATE_EGRESS_ALLOW_PRIVATE. */
export function parseCidrs(text: string): Cidr[] {
  return (text.match(/[^\s,]+/g) ?? []).map((entry) => {
    const cidr = readCidr(entry);
    if (cidr) return cidr;
    throw new Fault(
      'bad_setting',
      `FUSEGATE_EGRESS_ALLOW_PRIVATE has the entry ${JSON.stringify(entry)}. Write comma-separated CIDRs, such as 127.0.0.1/32,10.0.0.0/8, with IPv4 ranges in their IPv4 form.`,
    );
  });
}

export function contains(cidr: Cidr, address: Address): boolean {
  return cidr[0].kind() === address.kind() && address.match(cidr);
}

/** Where packets to an IP address end up: IPv4-mapped and NAT64 addresses stand for the IPv4 address inside. */
export function destinationOf(ip: string): Address {
  const address = ipaddr.process(ip);
  return contains(NAT64, address) ? ipaddr.fromByteArray(address.toByteArray().slice(12)) : address;
}

export function isPublic(address: Address): boolean {
  if (address.range() !== 'unicast') return false;
  return address.kind() === 'ipv6' ? contains(GLOBAL_UNICAST, address) : !contains(AZURE_WIRE_SERVER, address);
}

/** A URL writes an IPv6 address in brackets; resolvers and sockets take it without. */
export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}
