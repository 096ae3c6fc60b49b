import type { Principal } from '../contracts/connector.ts';

/** The one user of a process that was started for them, as over stdio. */
export const LOCAL_USER: Principal = Object.freeze({
  kind: 'anonymous',
  id: 'local',
  name: 'local',
  tenantId: 'local',
});

/** Any number of callers whom nobody has told apart. Nothing private may be kept under this id. */
export const ANYONE: Principal = Object.freeze({
  kind: 'anonymous',
  id: 'anonymous',
  name: 'anonymous',
  tenantId: 'local',
});

/** Whether what `authenticate` gave names a caller. A `Response` or `{ ok: false }` was meant as a refusal. */
export function isPrincipal(given: Principal | undefined): given is Principal {
  return typeof given?.id === 'string' && given.id !== '';
}
