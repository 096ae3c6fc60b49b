import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import { isIPv6, Server as TcpServer, type AddressInfo, type Socket } from 'node:net';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '@fusegate/sdk/contracts';

/** A client that has just been answered may be sending its next request. */
const QUIET_MS = 100;
const WILDCARD_HOSTS = ['0.0.0.0', '::'];

export interface Listener {
  server: Server;
  /** Where a client on this machine reaches it. */
  url: string;
  serve(handler: RequestListener): void;
  /** From now on each answer tells its client to use a new connection, which can then land on another node. */
  stopKeepingAlive(): void;
  /** Closes the port, and resolves once the open connections have had their answers and are gone. */
  finish(): Promise<void>;
  /** Drops whatever is still open. */
  close(): void;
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

/** An idle connection is closed only when all are quiet, since a request that crosses its close is lost. */
async function closeWhenQuiet(server: Server, sockets: Set<Socket>): Promise<void> {
  const countBytes = (): number => sockets.values().reduce((sum, each) => sum + each.bytesRead + each.bytesWritten, 0);
  while (sockets.size > 0) {
    const before = countBytes();
    await sleep(QUIET_MS);
    // Timers run before what has arrived is read.
    await nextTurn();
    if (countBytes() !== before) continue;
    server.closeIdleConnections();
    // To Node, a connection that has never been used is not idle. Browsers keep some ready.
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
    for (const socket of sockets) if (socket.destroyed) sockets.delete(socket);
  }
}

/** Takes the port before anything slow or lasting is done, and answers 503 until `serve` is called. */
export async function listen(host: string, port: number): Promise<Listener> {
  let handler = answerStarting;
  let keepsAlive = true;
  const sockets = new Set<Socket>();
  const server = createServer(
    // Idle connections outlast a load balancer's usual 60 s, so that it is never the one surprised by a close.
    { headersTimeout: 10_000, requestTimeout: 60_000, keepAliveTimeout: 72_000, connectionsCheckingInterval: 2000 },
    (request, response) => {
      if (!keepsAlive) response.shouldKeepAlive = false;
      handler(request, response);
    },
  );
  server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  await once(server.listen({ host, port, backlog: 4096 }), 'listening').catch((cause: Error) => {
    throw new Fault('bad_setting', explain(cause, host, port), { cause });
  });

  // A server that listens on a TCP port has an AddressInfo.
  const bound = server.address() as AddressInfo;
  return {
    server,
    url: toLocalUrl(host, bound.port),
    serve: (next) => void (handler = next),
    stopKeepingAlive: () => void (keepsAlive = false),
    finish() {
      // The HTTP server's own `close` would drop every idle connection at this instant.
      TcpServer.prototype.close.call(server);
      return closeWhenQuiet(server, sockets);
    },
    close: () => server.close().closeAllConnections(),
  };
}
