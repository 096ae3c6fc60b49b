import type { Principal } from '../contracts/connector.ts';
import { findHost, findSandbox } from '../server/host.ts';
import type { BaseContext } from '../tool/context.ts';

/**
 * The caller whom the platform's gateway authenticated, or whom a test names in its place. Where a connector serves
 * itself there is none, whatever its `authenticate` option says, so each guard does its own check.
 */
export function gatewayPrincipal({ principal }: BaseContext): Principal | undefined {
  const isVouchedFor = findSandbox() !== undefined || findHost()?.isTesting?.() === true;
  return isVouchedFor && principal.kind !== 'anonymous' ? principal : undefined;
}

export function bearerToken({ headers }: BaseContext): string | undefined {
  return /^Bearer +(\S+)$/i.exec(headers.authorization?.trim() ?? '')?.[1];
}
