import type { Database } from '@fusegate/prisma';
import * as z from 'zod';
import { readCidr } from './addresses.ts';
import type { SealedSecret } from './seals.ts';

/** The private ranges that the operator opened for one tenant. Without `ports`, every port is open. */
export const openingsSchema = z
  .array(
    z.strictObject({
      cidr: z.string().refine(readCidr, 'must be a range such as 10.20.0.0/16, or one address'),
      ports: z.array(z.int().min(1).max(65_535)).min(1).max(100).optional(),
    }),
  )
  .max(100);

export interface ClientCertificate {
  /** Changes with anything else here. */
  id: string;
  /** The host patterns that it is shown to. */
  hosts: string[];
  cert: string;
  key: string;
}

/** On whose behalf the guard connects, and what they may reach. Never change one: make another. */
export interface EgressPolicy {
  tenantId: string;
  serverId?: string;
  /** Host patterns. `null` allows every host. */
  allowHosts: string[] | null;
  openings?: z.infer<typeof openingsSchema>;
  /** Without this, traffic that is not encrypted goes only to addresses that the operator opened. */
  allowsPlaintext?: boolean;
  certificate?: ClientCertificate;
  secrets?: SealedSecret[];
  /** One person's access token. It is asked for with each request, as it changes and can end. */
  account?: { hosts: string[]; secret(): Promise<SealedSecret> };
  /** Hides the server's secrets in what observers are told. */
  mask?: (text: string) => string;
}

export function policyOfTenant(tenant: { id: string; egressOpenings: unknown }): EgressPolicy {
  return { tenantId: tenant.id, allowHosts: null, openings: openingsSchema.parse(tenant.egressOpenings) };
}

/** For what the platform itself sends on a tenant's behalf. A change is announced under the tenant's id. */
export async function loadTenantPolicy(db: Database, tenantId: string): Promise<EgressPolicy> {
  return policyOfTenant(await db.asTenant(tenantId, (tx) => tx.tenant.findUniqueOrThrow({ where: { id: tenantId } })));
}
