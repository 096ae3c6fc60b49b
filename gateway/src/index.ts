import type { Backends, Keyring, Log } from '@fusegate/platform';
import type { Database } from '@fusegate/prisma';
import type { Sandbox } from '@fusegate/sandbox';
import type { FastifyInstance } from 'fastify';
import { createDirectory } from './directory/directory.ts';
import { createRefusalLog } from './refusals.ts';
import { addRoutes } from './routes.ts';

interface GatewayDeps {
  db: Database;
  backends: Backends;
  keyring: Keyring;
  sandbox: Sandbox;
  publicUrl: string;
  now: () => number;
  log: Log;
}

/** The MCP endpoint, as a Fastify plugin. */
export async function gateway(app: FastifyInstance, deps: GatewayDeps): Promise<void> {
  const { db, keyring, sandbox, now, log } = deps;
  const { admit, record, notices } = deps.backends;
  const directory = createDirectory({ db, keyring, notices, now, log });
  const refusals = createRefusalLog({ record, log });
  app.addHook('onClose', () => refusals.flush());
  addRoutes(app, { directory, admit, sandbox, record, refusals, keyring, now, log }, deps.publicUrl);
}
