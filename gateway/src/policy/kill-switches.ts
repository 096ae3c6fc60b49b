import { compilePatterns } from '@fusegate/platform';
import type { KillSwitch, Server, Tenant } from '@fusegate/prisma';
import type { Offer } from '../catalog.ts';

/** Why this principal may not use the server just now, or this one offer of it. Nothing when it may. */
export type WhyClosed = (principalId: string, offer?: Offer) => string | undefined;

function subjectOf({ serverId, tool, principalId }: KillSwitch): string {
  if (tool) return 'this tool';
  if (principalId) return 'your access';
  return serverId ? 'this server' : 'every server of this tenant';
}

export function compileKillSwitches(tenant: Tenant, server: Server, switches: KillSwitch[]): WhyClosed {
  if (tenant.suspended) return () => 'This tenant is suspended. Ask the operator to lift the suspension.';
  if (!server.enabled) return () => 'This server is disabled. Ask its admin to enable it.';
  const compiled = switches.map((row) => ({
    principalId: row.principalId,
    matches: row.tool ? compilePatterns([row.tool]) : undefined,
    message: `An admin has switched off ${subjectOf(row)}${row.reason ? `: ${row.reason}` : ''}. Do not retry; tell the user.`,
  }));
  return (principalId, offer) =>
    compiled.find(
      (each) => (each.principalId ?? principalId) === principalId && (!each.matches || (offer && each.matches(offer))),
    )?.message;
}
