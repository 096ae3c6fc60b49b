import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { getRequestListener } from '@hono/node-server';
import { localhostAllowedHostnames, readRequestBody } from '@modelcontextprotocol/server';
import type { HttpOptions, RunningServer } from '../server/options.ts';
import { refuse, type ReadText } from '../targets/http-guard.ts';
import { createEndpoint } from '../targets/http.ts';
import type { Service } from '../targets/service.ts';
import { Sessions } from '../targets/sessions.ts';

const PATH = '/mcp';

/** Node's parser holds a body to its stated length, so one that is within the cap needs no counting stream. */
const readText: ReadText = async (request, maxBytes) =>
  Number(request.headers.get('content-length') ?? Infinity) <= maxBytes
    ? { tooLarge: false, text: await request.text() }
    : await readRequestBody(request, maxBytes);

export async function serveOverHttp(
  service: Service,
  options: HttpOptions & { host: string; port: number },
): Promise<RunningServer> {
  const { host } = options;
  const server = createServer();
  await once(server.listen(options.port, host), 'listening').catch((cause: NodeJS.ErrnoException) => {
    throw new Error(
      `Cannot listen on ${host}:${options.port} (${cause.code}). Change MCPFUSION_PORT or MCPFUSION_HOST.`,
      { cause },
    );
  });
  // A TCP listener's address is never a string.
  const { address, family, port } = server.address() as AddressInfo;
  const hostname = family === 'IPv6' ? `[${address}]` : address;
  const isLoopback = /^(127\.|::1$|::ffff:127\.)/.test(address);
  const { allowedHosts = isLoopback ? [...localhostAllowedHostnames(), hostname] : undefined } = options;

  const sessions = new Sessions();
  let endpoint: ReturnType<typeof createEndpoint>;
  try {
    endpoint = createEndpoint(service, { ...options, allowedHosts, readText }, sessions);
  } catch (error) {
    server.close();
    throw error;
  }
  const listener = getRequestListener(
    async (request) => {
      if (new URL(request.url).pathname !== PATH) return refuse(404, `The MCP endpoint is ${PATH}.`);
      const response = await endpoint.fetch(request);
      // A stream opens before its call has run. One turn later most calls are done, and go out in a single write.
      if (response.headers.get('content-type') === 'text/event-stream') await nextTurn();
      return response;
    },
    // The connector's own `Request` and `Response` must stay the standard ones.
    { overrideGlobalObjects: false },
  );
  server.on('request', (request, response) => void listener(request, response));

  const url = `http://${hostname}:${port}${PATH}`;
  console.error(`${service.runner.manifest.name} is serving MCP at ${url}`);
  return {
    url,
    async close() {
      await Promise.all([endpoint.close(), sessions.close()]);
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
