import type { ListenOptions } from '../server/host.ts';
import type { RunningServer } from '../server/options.ts';
import type { Service } from '../targets/service.ts';
import { serveOverHttp } from './http.ts';
import { reserveStdout, serveOverStdio } from './stdio.ts';
import { isTestProcess } from './test-scope.ts';

function setting(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

function readPort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new RangeError(`"${text}" is not a port. Set MCPFUSION_PORT or "port" to a number from 0 to 65535.`);
}

/** A test may import a connector's entry for its registry. Unless a transport is asked for, that serves nothing. */
async function startByDefault(service: Service): Promise<RunningServer> {
  const stdout = reserveStdout();
  // Lets the remaining imports load, of which the tester may be one.
  await Promise.resolve();
  if (!isTestProcess()) return serveOverStdio(service, stdout);
  stdout.restore();
  return { close: () => Promise.resolve() };
}

export function start(service: Service, options: ListenOptions): Promise<RunningServer> {
  const transport = setting('MCPFUSION_TRANSPORT')?.toLowerCase() ?? options.transport;
  if (transport === undefined) return startByDefault(service);
  if (transport === 'stdio') return Promise.resolve(serveOverStdio(service, reserveStdout()));
  if (transport !== 'http') throw new RangeError(`There is no transport "${transport}". Choose stdio or http.`);
  const host = setting('MCPFUSION_HOST') ?? (options.host || '127.0.0.1');
  const port = readPort(setting('MCPFUSION_PORT') ?? String(options.port ?? 3000));
  return serveOverHttp(service, { ...options, host, port });
}
