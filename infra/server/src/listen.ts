import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import { Fault } from '@fusegate/sdk/contracts';

const DRAIN_MS = 10_000;
const WILDCARD_HOSTS = ['0.0.0.0', '::'];

export interface Listener {
  server: Server;
  /** Where a client on this machine reaches it. */
  url: string;
  serve(handler: RequestListener): void;
  /** Lets running requests finish, for a while. */
  close(): Promise<void>;
}

const answerStarting: RequestListener = (_request, response) => {
  response.writeHead(503, { 'content-type': 'application/json', 'retry-after': '1' });
  response.end(JSON.stringify({ code: 'unavailable', message: 'Fusegate is starting.' }));
};

function explain(error: NodeJS.ErrnoException, host: string, port: number): string {
  if (error.code === 'EADDRINUSE')
    return `Port ${port} on ${host} is already in use. Stop what holds it, or set FUSEGATE_PORT.`;
  if (error.code === 'EACCES') return `This user may not listen on port ${port}. Set FUSEGATE_PORT to 1024 or above.`;
  return `Cannot listen on FUSEGATE_HOST: ${error.message}.`;
}

export function toLocalUrl(host: string, port: number): string {
  const name = WILDCARD_HOSTS.includes(host) ? '127.0.0.1' : host;
  return `http://${isIPv6(name) ? `[${name}]` : name}:${port}`;
}

/** Takes the port before anything slow or lasting is done, and answers 503 until `serve` is called. */
export async function listen(host: string, port: number): Promise<Listener> {
  let handler = answerStarting;
  const server = createServer(
    // Idle connections outlast a load balancer's usual 60 s, so that it is never the one surprised by a close.
    { headersTimeout: 10_000, requestTimeout: 60_000, keepAliveTimeout: 72_000, connectionsCheckingInterval: 2000 },
    (request, response) => handler(request, response),
  );
  await once(server.listen({ host, port, backlog: 4096 }), 'listening').catch((cause: Error) => {
    throw new Fault('bad_setting', explain(cause, host, port), { cause });
  });

  // A server that listens on a TCP port has an AddressInfo.
  const bound = server.address() as AddressInfo;
  return {
    server,
    url: toLocalUrl(host, bound.port),
    serve: (next) => void (handler = next),
    async close() {
      const idle = setInterval(() => server.closeIdleConnections(), 50);
      const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
      await new Promise((resolve) => server.close(resolve));
      clearInterval(idle);
      clearTimeout(deadline);
    },
  };
}
