// Who is signed in, and the tenant and server that the URL names. The frame around a page has read them already.
import { createContext, use, type Context } from 'react';
import type { Output } from '../api/client.ts';

export type Me = Output<'GET /me'>;
export type Tenant = Output<'GET /tenants/{tenantId}'>;
export type Server = Output<'GET /servers/{serverId}'>;
export type Role = Me['memberships'][number]['role'];

/** From the least to the most. */
export const ROLES = ['user', 'viewer', 'developer', 'admin', 'owner'] as const satisfies Role[];

export const MeContext = createContext<Me | undefined>(undefined);
export const TenantContext = createContext<Tenant | undefined>(undefined);
export const ServerContext = createContext<Server | undefined>(undefined);

function useGiven<Value>(context: Context<Value | undefined>): Value {
  const value = use(context);
  if (!value) throw new Error('This page is listed in the wrong place.');
  return value;
}

export const useMe = (): Me => useGiven(MeContext);
export const useTenant = (): Tenant => useGiven(TenantContext);
export const useServer = (): Server => useGiven(ServerContext);

/** The roles that the person holds in this tenant, and so may grant. */
export function useRoles(): Role[] {
  const { operator, memberships } = useMe();
  const { id } = useTenant();
  const role = operator ? 'owner' : memberships.find(({ tenantId }) => tenantId === id)?.role;
  return ROLES.slice(0, role ? ROLES.indexOf(role) + 1 : 0);
}

/** Decides only what is offered. The API decides what is allowed. */
export function useCan(role: Role): boolean {
  return useRoles().includes(role);
}
