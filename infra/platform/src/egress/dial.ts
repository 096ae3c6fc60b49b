// Every socket of the guard is opened here, to an address that `permit.ts` gave. TLS always verifies the name that
// was asked for, through a proxy too.
import { once } from 'node:events';
import { connect as connectTcp, isIP, type Socket } from 'node:net';
import { connect as connectTls, createSecureContext, getCACertificates, type SecureContext } from 'node:tls';
import { Fault } from '@fusegate/sdk/contracts';
import { withoutBrackets } from './addresses.ts';
import { codeOf, orAbort } from './failure.ts';
import { matchesHost } from './host-patterns.ts';
import { createPermit, type Endpoint, type Permit, type PermitSettings } from './permit.ts';
import type { ClientCertificate, EgressPolicy } from './policy.ts';
import { bypasses, tunnel, type Proxy } from './proxy.ts';

export interface DialSettings extends PermitSettings {
  /** Certificate authorities to trust besides Node's own, as PEM. */
  ca?: string[];
  proxy?: Proxy;
}

export interface Dialing extends Endpoint {
  /** For a protocol that asks for TLS in plain text first. */
  beforeTls?(socket: Socket, signal: AbortSignal): Promise<void>;
}

export interface Dialer {
  permit: Permit;
  dial(policy: EgressPolicy, dialing: Dialing): Promise<Socket>;
  close(): void;
}

/** For one tenant's servers together, idle connections included. */
export const MAX_CONNECTIONS = 2048;
const STEP_TIMEOUT_MS = 10_000;
const MAX_ADDRESSES_TRIED = 4;

/** Runs one step of making a connection, under a deadline that ends with the step. */
async function inTime<Result>(step: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new DOMException('', 'TimeoutError')), STEP_TIMEOUT_MS);
  try {
    return await orAbort(step(deadline.signal), deadline.signal);
  } finally {
    clearTimeout(timer);
  }
}

export function createDialer(settings: DialSettings): Dialer {
  const { proxy } = settings;
  const permitAddresses = createPermit(settings);
  const ca = settings.ca && [...getCACertificates(), ...settings.ca];
  const anonymous = createSecureContext({ ca });
  const contexts = new WeakMap<ClientCertificate, SecureContext>();
  const sockets = new Set<Socket>();
  const counts = new Map<string, number>();

  function count(owner: string, change: number): void {
    const total = (counts.get(owner) ?? 0) + change;
    if (total > MAX_CONNECTIONS) {
      throw new Fault('request_limit_exceeded', `This tenant already has ${MAX_CONNECTIONS} connections open.`);
    }
    if (total > 0) counts.set(owner, total);
    else counts.delete(owner);
  }

  /** Behind a proxy that takes names, one that cannot be resolved here is the proxy's to judge. */
  const permit: Permit = (policy, endpoint) =>
    permitAddresses(policy, endpoint).catch((error: unknown) => {
      const isUnknownHere = ['ENOTFOUND', 'EAI_AGAIN'].includes(codeOf(error));
      const mayTravel = endpoint.isEncrypted || policy.allowsPlaintext;
      if (proxy?.takesNames && isUnknownHere && mayTravel && !bypasses(proxy, endpoint)) return [];
      throw error;
    });

  async function openTo(ip: string | undefined, { host, port }: Endpoint, signal: AbortSignal): Promise<Socket> {
    if (proxy && !bypasses(proxy, { host, port, ip })) {
      return tunnel(proxy, { host: proxy.takesNames || !ip ? withoutBrackets(host) : ip, port, ca, signal });
    }
    if (!ip) throw new Error('only a proxy is given a name');
    const socket = connectTcp({ host: ip, port, signal });
    await once(socket, 'connect');
    return socket;
  }

  async function open(policy: EgressPolicy, endpoint: Endpoint): Promise<Socket> {
    const [first, ...others] = await inTime(() => permit(policy, endpoint));
    let attempt = inTime((signal) => openTo(first, endpoint, signal));
    for (const ip of others.slice(0, MAX_ADDRESSES_TRIED - 1)) {
      attempt = attempt.catch((failure: unknown) =>
        inTime((signal) => openTo(ip, endpoint, signal)).catch(() => Promise.reject(failure)),
      );
    }
    return attempt;
  }

  function contextFor({ certificate }: EgressPolicy, host: string): SecureContext {
    if (!certificate || !matchesHost(certificate.hosts, host)) return anonymous;
    const context =
      contexts.get(certificate) ?? createSecureContext({ ca, cert: certificate.cert, key: certificate.key });
    contexts.set(certificate, context);
    return context;
  }

  async function secure(socket: Socket, policy: EgressPolicy, dialing: Dialing): Promise<Socket> {
    return inTime(async (signal) => {
      await dialing.beforeTls?.(socket, signal);
      const host = withoutBrackets(dialing.host).replace(/\.$/, '');
      const servername = isIP(host) === 0 ? host : undefined;
      const secureContext = contextFor(policy, host);
      const secured = connectTls({ socket, host, servername, secureContext, rejectUnauthorized: true });
      await once(secured, 'secureConnect', { signal });
      return secured.on('error', () => {});
    });
  }

  async function dial(policy: EgressPolicy, dialing: Dialing): Promise<Socket> {
    // Counted apart from its servers' connections, so that no connector can cut off its tenant's audit sinks.
    const owner = policy.serverId ? `servers of ${policy.tenantId}` : policy.tenantId;
    count(owner, 1);
    const socket = await open(policy, dialing).catch((error: unknown) => (count(owner, -1), Promise.reject(error)));
    sockets.add(socket);
    socket.once('close', () => (sockets.delete(socket), count(owner, -1)));
    // An error that comes before the caller listens must not end the process. The socket still closes.
    socket.on('error', () => {});
    socket.setNoDelay(true).setKeepAlive(true, 60_000);
    if (!dialing.isEncrypted) return socket;
    return secure(socket, policy, dialing).catch((error: unknown) => (socket.destroy(), Promise.reject(error)));
  }

  return { permit, dial, close: () => sockets.forEach((socket) => socket.destroy()) };
}
