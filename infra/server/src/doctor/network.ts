// Judges the settings only, and dials nothing: the public URL often cannot be reached from behind its own proxy.
import type { Config } from '../config.ts';
import { toLocalUrl } from '../listen.ts';
import type { Finding } from './finding.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[?::1\]?)$/i;

type Network = Pick<Config, 'host' | 'port' | 'publicUrl' | 'trustedProxies'>;

function checkPublicUrl({ host, port, publicUrl }: Network): Finding {
  const subject = 'Public URL';
  const url = publicUrl ?? toLocalUrl(host, port);
  const { protocol, hostname } = new URL(url);
  if (!LOOPBACK.test(hostname)) {
    if (protocol === 'https:') return { level: 'ok', subject, text: url };
    const text = `Tokens and passwords would reach ${url} unencrypted. Put a proxy that ends TLS in front, and set FUSEGATE_PUBLIC_URL to its https:// URL.`;
    return { level: 'fail', subject, text };
  }
  if (LOOPBACK.test(host)) return { level: 'ok', subject, text: `${url}, for this machine only.` };
  const text = `Fusegate listens on ${host} but hands out ${url}, which other machines cannot use. Set FUSEGATE_PUBLIC_URL.`;
  return { level: 'warn', subject, text };
}

function checkProxies({ publicUrl, trustedProxies }: Network): Finding {
  const subject = 'Proxies';
  if (trustedProxies.some((range) => range.endsWith('/0'))) {
    const text =
      'Every address is trusted, so a client can claim any address. List only your proxies in FUSEGATE_TRUSTED_PROXIES.';
    return { level: 'fail', subject, text };
  }
  if (trustedProxies.length > 0) return { level: 'ok', subject, text: `Trusts ${trustedProxies.join(', ')}.` };
  if (!/^https:/i.test(publicUrl ?? '')) return { level: 'ok', subject, text: 'None is trusted.' };
  const text =
    'A proxy ends TLS but none is trusted, so all clients share its address in throttles and the audit log. Set FUSEGATE_TRUSTED_PROXIES.';
  return { level: 'warn', subject, text };
}

export function checkNetwork(network: Network): Finding[] {
  return [checkPublicUrl(network), checkProxies(network)];
}
