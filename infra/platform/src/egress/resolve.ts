import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { leaseInMemory } from '../leases/in-memory.ts';
import { withoutBrackets } from './addresses.ts';

/** Gives the IP addresses of a name. */
export type Resolve = (hostname: string) => Promise<string[]>;

const MAX_WAIT_MS = 10_000;
/** A name's owner can give it thousands, and judging each takes a system call. */
const MAX_ADDRESSES = 32;

async function resolveWithSystem(hostname: string): Promise<string[]> {
  const answers = await lookup(hostname, { all: true, order: 'ipv4first' });
  return answers.map(({ address }) => address);
}

/**
 * The system's resolver runs on two threads that the whole process shares. So a tenant has one lookup under way at a
 * time, and its slow names hold up only itself.
 */
export function createResolver(resolve = resolveWithSystem): (tenantId: string, host: string) => Promise<string[]> {
  const takeTurn = leaseInMemory();
  const underWay = new Map<string, Promise<string[]>>();

  async function resolveInTurn(tenantId: string, name: string): Promise<string[]> {
    const turn = new AbortController();
    const patience = setTimeout(() => turn.abort(new DOMException('', 'TimeoutError')), MAX_WAIT_MS).unref();
    await takeTurn(tenantId, 'lookup', turn.signal);
    clearTimeout(patience);
    return (await Promise.try(resolve, name).finally(() => turn.abort())).slice(0, MAX_ADDRESSES);
  }

  return async (tenantId, host) => {
    const name = withoutBrackets(host);
    if (isIP(name) !== 0) return [name];
    const key = `${tenantId} ${name}`;
    const answer = underWay.get(key) ?? resolveInTurn(tenantId, name).finally(() => underWay.delete(key));
    underWay.set(key, answer);
    return answer;
  };
}
