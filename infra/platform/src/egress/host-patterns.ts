import { isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import ipaddr from 'ipaddr.js';
import * as z from 'zod';
import { withoutBrackets } from './addresses.ts';

const NAME = /^(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}$/;
const MAX_NAME_LENGTH = 253;

/** One spelling for each host: lower case, punycode, no final dot, addresses in their normal form. */
function normalise(host: string): string | undefined {
  const ip = withoutBrackets(host);
  if (isIP(ip) !== 0) return ipaddr.isValid(ip) ? ipaddr.process(ip).toString() : undefined;
  // domainToASCII drops a path or a line break in silence, and turns "0x7f.1" into an address.
  if (/[\s/\\?#%]/.test(host)) return undefined;
  const name = domainToASCII(host).replace(/\.$/, '');
  return name.length <= MAX_NAME_LENGTH && NAME.test(name) && isIP(name) === 0 ? name : undefined;
}

function normalisePattern(text: string): string | undefined {
  if (!text.startsWith('*.')) return normalise(text);
  const parent = normalise(text.slice(2));
  return parent === undefined || isIP(parent) !== 0 ? undefined : `*.${parent}`;
}

/** A name, `*.example.com` or an IP address, without a port. */
function isHostPattern(text: string): boolean {
  return normalisePattern(text) !== undefined;
}

export const hostPatternSchema = z
  .string()
  .refine(isHostPattern, 'must be a name, *.example.com or an IP address, without a port');

const normalisedLists = new WeakMap<readonly string[], (string | undefined)[]>();

/** `*.example.com` covers subdomains at any depth, and not `example.com` itself. */
export function matchesHost(patterns: readonly string[], hostname: string): boolean {
  const list = normalisedLists.get(patterns) ?? patterns.map(normalisePattern);
  normalisedLists.set(patterns, list);
  const host = normalise(hostname);
  if (host === undefined) return false;
  return list.some((pattern) => (pattern?.startsWith('*.') ? host.endsWith(pattern.slice(1)) : host === pattern));
}
