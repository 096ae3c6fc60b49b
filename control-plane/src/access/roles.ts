import type { Role } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { Actor } from './actor.ts';

/** Each role may do all that the ones before it may. */
export const ROLES = ['user', 'viewer', 'developer', 'admin', 'owner'] as const;

export function requireRole(actor: Actor, role: Role): void {
  if (actor.kind === 'operator') return;
  if (actor.kind === 'api' && ROLES.indexOf(actor.role) >= ROLES.indexOf(role)) return;
  throw new Fault('forbidden', `This needs an API token with the role "${role}" or a higher one.`);
}
