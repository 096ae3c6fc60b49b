import type { Backends, Keyring, Log } from '@fusegate/platform';
import type { Egress } from '@fusegate/platform/egress';
import type { Database } from '@fusegate/prisma';
import type { Sandbox } from '@fusegate/sandbox';
import type { FastifyInstance } from 'fastify';
import { createAccounts } from './accounts/accounts.ts';
import { addDiscoveryRoutes } from './auth/discovery.ts';
import { createPasses } from './auth/passes.ts';
import { createDirectory } from './directory/directory.ts';
import { createEndpoint, type Endpoint, type EndpointOptions } from './endpoint.ts';
import { createIdentity, JWKS_PATH } from './identity.ts';
import { createBreaker } from './policy/breaker.ts';
import { createRepeatGuard } from './policy/repeats.ts';
import { createRefusalLog } from './refusals.ts';
import { createRemotes } from './remote/remotes.ts';
import { createFinder } from './search/finder.ts';
import { createServices } from './services/services.ts';
import type { RunningCalls } from './streams/running-calls.ts';
import { createWatch } from './streams/watch.ts';
import type { Telemetry } from './telemetry/telemetry.ts';

export { RunningCalls } from './streams/running-calls.ts';
export { createTelemetry } from './telemetry/telemetry.ts';
export { createTracing, type Tracing } from './telemetry/tracing.ts';

interface GatewayDeps extends EndpointOptions {
  db: Database;
  backends: Backends;
  keyring: Keyring;
  sandbox: Sandbox;
  egress: Egress;
  telemetry: Telemetry;
  runningCalls: RunningCalls;
  /** Aborted when the node closes its port. */
  stopping: AbortSignal;
  now: () => number;
  log: Log;
}

/** Adds the gateway's public documents to `app`, and closes with it. */
export async function openGateway(app: FastifyInstance, deps: GatewayDeps): Promise<Endpoint> {
  const { backends, now, log } = deps;
  const { record, notices } = backends;
  const services = createServices(deps);
  app.addHook('onClose', () => services.close());
  const accounts = createAccounts({ ...deps, ...backends });
  app.addHook('onClose', () => accounts.close());
  const identity = createIdentity(deps);
  const passes = await createPasses(app, { ...deps, notices });
  const directory = createDirectory({ ...deps, notices, services, passes });
  const remotes = createRemotes({ ...deps, ...backends, servers: directory.servers });
  app.addHook('onClose', async () => remotes.close());
  const refusals = createRefusalLog({ record, log });
  deps.egress.observe(refusals.observeEgress);
  app.addHook('onClose', () => refusals.flush());
  app.get(JWKS_PATH, (_request, reply) => reply.header('cache-control', 'public, max-age=300').send(identity.jwks));
  addDiscoveryRoutes(app, deps.publicUrl);
  const serveDeps = {
    ...deps,
    ...backends,
    directory,
    identity,
    refusals,
    remotes,
    accounts,
    findTools: createFinder(deps),
    breaker: createBreaker(now),
    repeats: createRepeatGuard(now),
    watch: createWatch({ ...deps, ...backends, directory }),
  };
  return createEndpoint(serveDeps, deps);
}
