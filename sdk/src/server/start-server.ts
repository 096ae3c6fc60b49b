// The ways to serve a connector. A deployed bundle holds only this file: the transports arrive through
// `provideTargets`, from the entry point that Node.js or a serverless runtime loads.
import { compileConnector, type ServerOptions } from './connector.ts';
import { findSandbox, findTargets } from './host.ts';
import type {
  AttachableServer,
  AttachOptions,
  FetchHandler,
  HttpOptions,
  RunningServer,
  StartOptions,
} from './options.ts';

export type * from './options.ts';

/**
 * Hands the connector to the platform, or on Node.js serves it over stdio or HTTP. A mistake is thrown at once rather
 * than as a rejection, so that it stops the boot at the author's own line whether or not the promise is awaited.
 */
export function startServer<Ctx>(options: StartOptions<Ctx>): Promise<RunningServer> {
  const connector = compileConnector(options);
  const sandbox = findSandbox();
  if (!sandbox) return findTargets('startServer').start(connector, options);
  sandbox.register(connector);
  return Promise.resolve({ close: () => Promise.resolve() });
}

/** Serves the connector from a serverless function, in both protocol eras and without sessions. */
export function createFetchHandler<Ctx>(options: ServerOptions<Ctx> & HttpOptions): FetchHandler {
  const handle = findTargets('createFetchHandler').createFetchHandler(compileConnector(options), options);
  return Object.assign((request: Request) => handle(request), { fetch: handle });
}

/** Makes a server of the official SDK answer for this registry. Call it before the server connects. */
export function attachToServer<Ctx>(server: AttachableServer, options: AttachOptions<Ctx>): void {
  findTargets('attachToServer').attach(server, compileConnector({ name: 'attached', ...options }), options);
}
