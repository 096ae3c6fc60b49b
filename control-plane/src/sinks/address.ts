import { endpointOf } from '@fusegate/platform/egress';
import type { SinkKind } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';

const SYSLOG_PORT = 6514;
/** Only `tcp:` is plain text, which the guard allows only to addresses that the operator opened. */
const SYSLOG_SCHEMES = ['tls:', 'syslog+tls:', 'syslogs:', 'syslog:', 'tcp:'];

type Endpoint = ReturnType<typeof endpointOf>;

/** Refuses a URL that this kind of sink cannot use. */
export function endpointOfSink(kind: SinkKind, text: string): Endpoint {
  const url = URL.parse(text);
  if (url?.username || url?.password) {
    throw new Fault('bad_request', 'url: must hold no credentials. Send them as "token".');
  }
  if (kind !== 'syslog') {
    if (url?.protocol === 'https:' || url?.protocol === 'http:') return endpointOf(url);
    throw new Fault('bad_request', 'url: must be the full endpoint, starting with https://.');
  }
  // Only under a scheme that it knows does the parser bring a host to its one spelling.
  const host = url && SYSLOG_SCHEMES.includes(url.protocol) && URL.parse(`https://${url.hostname}`)?.hostname;
  if (!url || !host) throw new Fault('bad_request', 'url: must look like tls://logs.example.com:6514.');
  return { host, port: Number(url.port || SYSLOG_PORT), isEncrypted: url.protocol !== 'tcp:' };
}
