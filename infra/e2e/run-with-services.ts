// Runs the tests that touch a store, or those named as arguments, on a PostgreSQL and a Redis of their own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { startServices } from './services.ts';

const root = join(import.meta.dirname, '../..');
const paths =
  process.argv.length > 2
    ? process.argv.slice(2)
    : ['prisma', 'infra/platform', 'infra/server', 'control-plane', 'gateway/src/services', 'infra/e2e'];

const interrupted = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interrupted.abort());

const services = await startServices();
try {
  const vitest = spawn(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', ...paths], {
    cwd: root,
    env: { ...process.env, TEST_DATABASE_URL: services.databaseUrl, TEST_REDIS_URL: services.redisUrl },
    stdio: 'inherit',
    signal: interrupted.signal,
  });
  const [code] = await once(vitest, 'exit');
  process.exitCode = code ?? 1;
} catch (error) {
  if (!interrupted.signal.aborted) throw error;
  process.exitCode = 130;
} finally {
  await services.stop();
}
