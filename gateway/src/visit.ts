import type { IncomingHttpHeaders } from 'node:http';
import { Fault } from '@fusegate/sdk/contracts';
import type { Credential } from './authenticate.ts';
import type { Agent } from './auth/agent.ts';
import type { Directory } from './directory/directory.ts';
import type { Server } from './directory/servers.ts';
import type { Session } from './protocol/session.ts';
import type { Exchange } from './streams/exchange.ts';

/** One authenticated HTTP request. */
export interface Visit {
  credential: Credential;
  agent: Agent;
  server: Server;
  session: Session | undefined;
  headers: IncomingHttpHeaders;
  exchange: Exchange;
}

export async function loadServerOf({ servers }: Directory, agent: Agent): Promise<Server> {
  const server = servers.peek(agent.serverKey) ?? (await servers.load(agent.serverKey));
  if (!server) throw new Fault('not_found', 'This server no longer exists.');
  return server;
}
