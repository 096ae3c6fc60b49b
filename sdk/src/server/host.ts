import { HOST_GLOBAL, type Connector, type ConnectorHost } from '../contracts/connector.ts';
import type { AttachableServer, Authenticate, HttpOptions, RunningServer, StartOptions } from './options.ts';

/** Whatever runs the connector, as the connector's own code sees it. */
export interface Host {
  secret(name: string): string | undefined;
  /** Whether the running call comes from a tester, which stands in for the platform. */
  isTesting?(): boolean;
}

export type ListenOptions = HttpOptions & Pick<StartOptions, 'transport' | 'host' | 'port'>;

/** The transports of the runtime at hand. */
export interface Targets {
  start(connector: Connector, options: ListenOptions): Promise<RunningServer>;
  createFetchHandler(connector: Connector, options: HttpOptions): (request: Request) => Promise<Response>;
  attach(
    server: AttachableServer,
    connector: Connector,
    options: { registry: object; authenticate?: Authenticate },
  ): void;
}

let ownHost: Host | undefined;
let targets: Targets | undefined;

/** The platform's sandbox, when the connector runs in it. */
export function findSandbox(): ConnectorHost | undefined {
  return Reflect.get(globalThis, HOST_GLOBAL);
}

/** The sandbox, or else what stands in for it where a connector serves itself. */
export function findHost(): Host | undefined {
  return findSandbox() ?? ownHost;
}

export function setOwnHost(host: Host): void {
  ownHost = host;
}

export function findTargets(caller: string): Targets {
  if (targets) return targets;
  throw new Error(`${caller}() has no transport here. The entry of a deployed connector calls startServer() only.`);
}

export function provideTargets(provided: Targets): void {
  targets = provided;
}
