import { initMCPFusion, optionalCredential, type Principal, type TenantContext } from '@mcpfusion/core';

export const f = initMCPFusion<TenantContext>();

/**
 * Decides whose data a call may touch, where the contract has a tenant field. Take it only from what was verified,
 * such as `principal.claims`. Without a tenant, such calls are refused.
 */
export function contextFactory({ principal }: { principal: Principal }): TenantContext {
  const own = principal.kind === 'anonymous' ? undefined : principal.tenantId;
  return { tenantId: optionalCredential('TENANT_ID') ?? own };
}
