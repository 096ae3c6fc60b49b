// The least that a load balancer does: it keeps connections alive, follows /readyz, and never tries a request again.
import { Agent, createServer, request as forward } from 'node:http';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { send } from '../e2e/http.ts';
import { listenOnLoopback } from '../e2e/loopback.ts';

const PROBE_EVERY_MS = 250;

export interface Balancer extends Disposable {
  url: string;
  isSendingTo(nodeUrl: string): boolean;
}

export async function startBalancer(nodeUrls: string[]): Promise<Balancer> {
  const agent = new Agent({ keepAlive: true });
  const ready = new Set<string>();
  let turn = 0;

  const server = createServer((request, response) => {
    const nodeUrl = [...ready][turn++ % ready.size];
    if (!nodeUrl) return void response.destroy();
    const { method, url: path, headers } = request;
    const sent = forward(nodeUrl, { method, path, headers, agent }, (answer) => {
      const { connection: _hopByHop, ...passed } = answer.headers;
      pipeline(answer, response.writeHead(answer.statusCode ?? 502, passed), () => {});
    });
    request.pipe(sent.on('error', () => response.destroy()));
  });
  // A client's connection that crossed its own idle close would be blamed on the nodes.
  server.keepAliveTimeout = 0;
  const url = `http://127.0.0.1:${await listenOnLoopback(server)}`;

  async function follow(nodeUrl: string): Promise<void> {
    while (server.listening) {
      const answer = await send('GET', `${nodeUrl}/readyz`).catch(() => undefined);
      if (answer?.status === 200) ready.add(nodeUrl);
      else ready.delete(nodeUrl);
      await sleep(PROBE_EVERY_MS);
    }
  }
  for (const nodeUrl of nodeUrls) void follow(nodeUrl);

  return {
    url,
    isSendingTo: (nodeUrl) => ready.has(nodeUrl),
    [Symbol.dispose]() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}
