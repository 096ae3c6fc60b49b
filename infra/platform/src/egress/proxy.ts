import { request as requestOverTcp } from 'node:http';
import { request as requestOverTls } from 'node:https';
import { isIPv6, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { Fault } from '@fusegate/sdk/contracts';
import { contains, destinationOf, readCidr, withoutBrackets } from './addresses.ts';
import { matchesHost } from './host-patterns.ts';

export interface Proxy {
  url: URL;
  /** The entries of NO_PROXY. */
  except: string[];
  /** Whether it is given names. Otherwise it is given the address that the guard checked. */
  takesNames: boolean;
}

export function parseProxy(settings: { url: string; noProxy: string; takesNames: boolean }): Proxy {
  const url = URL.parse(settings.url.includes('://') ? settings.url : `http://${settings.url}`);
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new Fault('bad_setting', 'HTTPS_PROXY must be an http:// or https:// URL.');
  }
  return { url, except: settings.noProxy.match(/[^\s,]+/g) ?? [], takesNames: settings.takesNames };
}

/** An entry is `*`, a domain with its subdomains, an address or a range. All but a range may end in a port. */
export function bypasses({ except }: Proxy, { host, port, ip }: { host: string; port: number; ip?: string }): boolean {
  return except.some((entry) => {
    const [, place = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
    if (Number(onlyPort) !== port) return false;
    const cidr = readCidr(withoutBrackets(place));
    if (cidr) return ip !== undefined && contains(cidr, destinationOf(ip));
    const domain = place.replace(/^\*?\./, '');
    return place === '*' || matchesHost([domain, `*.${domain}`], host);
  });
}

/** Asks the proxy for a tunnel. The operator chose the proxy, so its own address is not judged. */
export function tunnel(
  { url }: Proxy,
  { host, port, ca, signal }: { host: string; port: number; ca: string[] | undefined; signal: AbortSignal },
): Promise<Socket> {
  const authority = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const login = Buffer.from(`${unescape(url.username)}:${unescape(url.password)}`).toString('base64');
  const headers = { host: authority, ...(url.username && { 'proxy-authorization': `Basic ${login}` }) };
  const send = url.protocol === 'https:' ? requestOverTls : requestOverTcp;
  // Node would otherwise take the name that TLS verifies from the Host header, which is not the proxy's.
  const proxyHost = withoutBrackets(url.hostname);
  const servername = readCidr(proxyHost) ? '' : proxyHost;

  return new Promise((resolve, reject) => {
    send(url.origin, { method: 'CONNECT', path: authority, headers, servername, ca, signal, agent: false })
      .on('error', reject)
      .on('connect', ({ statusCode }, socket, head) => {
        if (statusCode === 200) {
          socket.unshift(head);
          return resolve(socket);
        }
        socket.destroy();
        reject(new Fault('egress_failed', `The operator's proxy refused the connection with HTTP ${statusCode}.`));
      })
      .end();
  });
}
