import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import { createServer as createTcpServer, type AddressInfo, type Server } from 'node:net';
import { text } from 'node:stream/consumers';

/** Listens on a port of the system's choice, and gives it. */
export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  // A TCP listener's address is never a string.
  return (server.address() as AddressInfo).port;
}

export async function freePort(): Promise<number> {
  await using probe = createTcpServer();
  return await listenOnLoopback(probe);
}

export interface Received {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface Backend extends AsyncDisposable {
  url: string;
  requests: Received[];
  connections(): number;
}

/** A stand-in for an outside HTTP service. What `answer` returns is sent as JSON, unless it has begun a response. */
export async function startBackend(
  answer: (request: Received, response: ServerResponse) => unknown = () => ({}),
): Promise<Backend> {
  const requests: Received[] = [];
  let connections = 0;
  const server = createServer((request, response) => {
    const { method = '', url = '', headers } = request;
    text(request)
      .then(async (body) => {
        const received = { method, url, headers, body };
        requests.push(received);
        const value = await answer(received, response);
        if (!response.headersSent) response.setHeader('content-type', 'application/json').end(JSON.stringify(value));
      })
      .catch((error: Error) => response.destroy(error));
  }).on('connection', () => connections++);
  return {
    url: `http://127.0.0.1:${await listenOnLoopback(server)}`,
    requests,
    connections: () => connections,
    async [Symbol.asyncDispose]() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
