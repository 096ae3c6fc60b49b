import { HOST_GLOBAL, type ConnectorHost } from '../contracts/connector.ts';

/** The platform's sandbox, when the connector runs in it. */
export function findHost(): ConnectorHost | undefined {
  return Reflect.get(globalThis, HOST_GLOBAL);
}
