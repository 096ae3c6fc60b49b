import type { Backends, Keyring, Log } from '@fusegate/platform';
import type { Egress } from '@fusegate/platform/egress';
import type { Database } from '@fusegate/prisma';
import type { Sandbox } from '@fusegate/sandbox';
import type { FastifyInstance } from 'fastify';
import { createDirectory } from './directory/directory.ts';
import { createIdentity, JWKS_PATH } from './identity.ts';
import { createRefusalLog } from './refusals.ts';
import { addRoutes } from './routes.ts';
import { createServices } from './services/services.ts';

interface GatewayDeps {
  db: Database;
  backends: Backends;
  keyring: Keyring;
  sandbox: Sandbox;
  egress: Egress;
  publicUrl: string;
  now: () => number;
  log: Log;
}

/** The MCP endpoint, as a Fastify plugin. */
export async function gateway(app: FastifyInstance, deps: GatewayDeps): Promise<void> {
  const { keyring, sandbox, now, log } = deps;
  const { admit, record, notices } = deps.backends;
  const services = createServices(deps);
  app.addHook('onClose', () => services.close());
  const identity = await createIdentity(deps);
  const directory = createDirectory({ ...deps, notices, services });
  const refusals = createRefusalLog({ record, log });
  app.addHook('onClose', () => refusals.flush());
  app.get(JWKS_PATH, (_request, reply) => reply.header('cache-control', 'public, max-age=300').send(identity.jwks));
  await app.register(async (endpoint) =>
    addRoutes(endpoint, { directory, admit, sandbox, identity, record, refusals, keyring, now, log }, deps.publicUrl),
  );
}
