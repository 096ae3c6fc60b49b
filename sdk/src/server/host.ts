import { HOST_GLOBAL, type ConnectorHost } from '../contracts/connector.ts';

/** Whatever runs the connector, as the connector's own code sees it. */
export interface Host {
  secret(name: string): string | undefined;
}

let ownHost: Host | undefined;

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
