import { ToolError } from '../response/tool-error.ts';
import type { BaseContext } from '../tool/context.ts';

/** The context of a connector that serves several tenants from one backend. */
export interface TenantContext {
  /** Whose data this call may touch. It comes from who is calling, never from the arguments. */
  tenantId?: string | number | undefined;
}

/** What a generated handler needs of its context. */
export type CallContext = TenantContext & Pick<BaseContext, 'mcp'>;

export function requireTenant({ tenantId }: TenantContext): string | number {
  if (typeof tenantId === 'number' || (typeof tenantId === 'string' && tenantId !== '')) return tenantId;
  throw new ToolError('NO_TENANT', 'This caller belongs to no tenant, so nothing was run.').suggest(
    "Ask this server's owner to give the context a tenantId. Calling again will not help until then.",
  );
}
