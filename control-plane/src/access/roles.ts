import type { Role } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { Actor } from './actor.ts';

/** Each role may do all that the ones before it may. A `user` may connect agents and nothing else. */
export const ROLES = ['user', 'viewer', 'developer', 'admin', 'owner'] as const;

export function isAtLeast(held: Role, needed: Role): boolean {
  return ROLES.indexOf(held) >= ROLES.indexOf(needed);
}

export function hasRole(actor: Actor, role: Role): boolean {
  return actor.kind === 'operator' || (actor.kind !== 'deploy' && isAtLeast(actor.role, role));
}

export function requireRole(actor: Actor, role: Role): void {
  if (hasRole(actor, role)) return;
  const needed = actor.kind === 'member' ? 'the role' : 'an API token with the role';
  throw new Fault('forbidden', `This needs ${needed} "${role}" or a higher one.`);
}
