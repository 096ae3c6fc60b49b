import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  controlPlane,
  createDemo,
  createSetupLink,
  dashboard,
  pruneLogs,
  startAuditUpkeep,
  startCallApprovals,
  startRemoteRefresh,
  startSealer,
  startSinks,
} from '@fusegate/control-plane';
import { createTelemetry, openGateway, RunningCalls } from '@fusegate/gateway';
import { openBackends, type Log } from '@fusegate/platform';
import { createEgress } from '@fusegate/platform/egress';
import { openDatabase } from '@fusegate/prisma';
import type { Metric } from '@fusegate/platform/telemetry';
import { chooseWalls, createSandbox } from '@fusegate/sandbox';
import { createApp } from './app.ts';
import { databaseOf, type Config } from './config.ts';
import type { Drain } from './drain.ts';
import { watchHealth } from './health.ts';
import { keepOperatorToken, openInstallation } from './installation.ts';
import { watchKeys } from './keys/watch.ts';
import { listen } from './listen.ts';
import { addMetricsRoute, metricsOfHealth } from './metrics.ts';
import { startOpenTelemetry } from './open-telemetry.ts';
import { describeDemo, describeOperatorToken, describeSetupLink } from './welcome.ts';

interface Surroundings {
  distDir: string;
  log: Log;
  print: (text: string) => void;
  drain: Drain;
}

/** Opens everything and serves. Disposing of the result closes it all, the last opened first. */
export async function start(config: Config, { distDir, log, print, drain }: Surroundings): Promise<AsyncDisposable> {
  const { stores, roles } = config;
  const { jail: wall, names: walls, summary } = await chooseWalls(config.wall, stores ? 'production' : 'embedded');

  await using opened = new AsyncDisposableStack();
  const close = (resource: { close(): unknown }): Promise<void> => Promise.try(() => resource.close()).then(() => {});

  const listener = opened.adopt(await listen(config.host, config.port), close);
  drain.leaving.addEventListener('abort', () => listener.stopKeepingAlive());
  const onError = (err: Error): void => log.error({ err }, 'database error');
  const db = opened.adopt(await openDatabase({ distDir, source: databaseOf(config), onError }), close);
  const {
    id: installationId,
    keyring,
    keys,
    operatorTokenDigest,
    newOperatorToken,
  } = await openInstallation(db, config);
  opened.use(await watchKeys({ db, keys, config, log }));
  const backends = opened.adopt(await openBackends({ db, installationId, redisUrl: stores?.redisUrl, log }), close);
  opened.defer(backends.returnAdvances);
  const egress = opened.adopt(createEgress(config.egress), close);

  const publicUrl = config.publicUrl ?? listener.url;
  const shared = { db, keyring, egress, publicUrl, now: Date.now, log };
  const { notices, auditStreams, lease } = backends;
  if (roles.includes('jobs')) {
    opened.adopt(startSealer({ db, auditStreams, log }), (sealer) => sealer.stop());
    opened.use(startAuditUpkeep(shared, backends.jobs));
    opened.use(startCallApprovals(shared, backends.jobs));
    opened.use(startRemoteRefresh({ ...shared, ...backends }, backends.jobs));
    opened.use(startSinks({ ...shared, notices, jobs: backends.jobs }));
    opened.use(backends.jobs.repeat('prune-logs', 600_000, () => pruneLogs(shared)));
  }

  // A gateway keeps serving what it knows while PostgreSQL is away, so only the other roles need it to be ready.
  const checkReady = (): Promise<unknown> => Promise.all([backends.ping(), roles.includes('gateway') || db.ping()]);
  const app = opened.adopt(
    createApp(listener.server, { checkReady, leaving: drain.leaving, trustedProxies: config.trustedProxies }),
    close,
  );
  const otel = config.openTelemetry && opened.adopt(await startOpenTelemetry(config.openTelemetry, log), close);
  const tracing = otel?.tracing;
  const telemetry = opened.adopt(createTelemetry({ ...shared, tracing }), close);
  const sandboxOptions = { distDir, dataDir: config.dataDir, wall, observer: telemetry.observeSandbox, log };
  const sandbox = opened.adopt(
    createSandbox({ ...sandboxOptions, egress: tracing?.traceEgress(egress) ?? egress }),
    close,
  );
  const health = opened.adopt(
    watchHealth({ ...shared, backends, sandbox, walls, roles, isProduction: !!stores }),
    close,
  );
  const readMetrics = async (): Promise<Metric[]> => [
    ...telemetry.readMetrics(),
    ...metricsOfHealth(await health.read()),
  ];
  addMetricsRoute(app, { readMetrics, operatorTokenDigest });
  await otel?.report(readMetrics);

  const controlPlaneDeps = {
    ...shared,
    sandbox,
    notices,
    lease,
    auditStreams,
    operatorTokenDigest,
    readHealth: health.read,
  };
  const runningCalls = new RunningCalls(drain.cutOff);
  const gatewayDeps = {
    ...shared,
    sandbox: tracing?.traceSandbox(sandbox) ?? sandbox,
    telemetry,
    backends,
    allowedOrigins: config.allowedOrigins,
    trustedProxies: config.trustedProxies,
    runningCalls,
    stopping: drain.closing,
  };
  const endpoint = roles.includes('gateway') ? await openGateway(app, gatewayDeps) : undefined;
  if (roles.includes('control-plane')) {
    await app.register(controlPlane, controlPlaneDeps);
    await app.register(dashboard, { distDir, publicUrl });
  }
  await app.ready();

  if (newOperatorToken) {
    print(describeOperatorToken(newOperatorToken));
    await keepOperatorToken(db, newOperatorToken);
  }
  if (!stores && (await db.unscoped.tenant.count()) === 0) {
    const script = await readFile(join(distDir, 'server/billing.js'), 'utf8');
    print(describeDemo(await createDemo(controlPlaneDeps, script)));
  }
  const setupLink = roles.includes('control-plane') && (await createSetupLink(controlPlaneDeps));
  if (setupLink) print(describeSetupLink(setupLink));

  listener.serve((request, response) => endpoint?.(request, response) || app.routing(request, response));
  // Once serving, the port is the first thing to close, so that running calls still find their stores open.
  opened.defer(() => listener.close());
  opened.defer(() => drain.finishRequests(listener, runningCalls));
  print(summary);
  print(`Fusegate is ready at ${publicUrl} (${stores ? 'production' : 'embedded'} mode).`);
  return opened.move();
}
