import type { Limit } from '@fusegate/platform';
import type { Database } from '@fusegate/prisma';
import type { Principal } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { compileGrant, type Grant } from '../policy/grants.ts';
import { readLimit } from '../policy/limits.ts';

/** An agent token, as the call path needs it. */
export interface Agent {
  principal: Principal;
  serverId: string;
  /** `tenantId/serverId`, since a server is read as its tenant. */
  serverKey: string;
  inUrl: boolean;
  revokedAt: Date | null;
  expiresAt: Date | null;
  mayCall: Grant;
  limits: Limit[];
}

const patternsSchema = z.array(z.string()).nullable();

export async function loadAgent(db: Database, digest: string): Promise<Agent | undefined> {
  const owner = await db.unscoped.token.findUnique({ where: { digest }, select: { tenantId: true } });
  if (!owner) return undefined;
  const token = await db.asTenant(owner.tenantId, (tx) => tx.token.findUnique({ where: { digest } }));
  if (token?.kind !== 'agent' || !token.serverId) return undefined;
  const { id, name, tenantId, serverId, inUrl, revokedAt, expiresAt } = token;
  return {
    principal: { kind: 'token', id, name, tenantId },
    serverId,
    serverKey: `${tenantId}/${serverId}`,
    inUrl,
    revokedAt,
    expiresAt,
    mayCall: compileGrant({ patterns: patternsSchema.parse(token.tools), readOnly: token.readOnly }),
    limits: readLimit('token', token),
  };
}
