/** The same routes hang from a tenant's own way to its log and from the operator's way to any log. */
export type Door =
  | { base: '/tenants/{tenantId}/audit'; ids: { tenantId: string } }
  | { base: '/audit/logs/{logId}'; ids: { logId: string } };

export function tenantDoor(tenantId: string): Door {
  return { base: '/tenants/{tenantId}/audit', ids: { tenantId } };
}

/** The id of the operator's own log. */
export const OWN_LOG = '00000000-0000-0000-0000-000000000000';

export function operatorDoor(logId: string): Door {
  return { base: '/audit/logs/{logId}', ids: { logId } };
}
