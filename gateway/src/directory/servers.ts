import type { Limit } from '@fusegate/platform';
import type { ManifestTool } from '@fusegate/sdk/contracts';
import { readLimit } from '../policy/limits.ts';
import { loadRelease, type Release, type ReleaseDeps } from './release.ts';

/** A server, as the call path needs it. */
export interface Server {
  id: string;
  tenantId: string;
  name: string;
  /** Why nobody may use it, if that is so. */
  closedBecause: string | undefined;
  timeoutMs: number;
  limits: Limit[];
  release: Release | undefined;
  /** By listed name and by dotted name. */
  tools: Map<string, ManifestTool>;
}

export function loadServer(
  deps: ReleaseDeps,
  { tenantId, serverId }: { tenantId: string; serverId: string },
  previous: Server | undefined,
): Promise<Server | undefined> {
  return deps.db.asTenant(tenantId, async (tx) => {
    const row = await tx.server.findUnique({ where: { id: serverId } });
    if (!row) return undefined;
    const tenant = await tx.tenant.findUniqueOrThrow({ where: { id: tenantId } });
    const release = await loadRelease(deps, tx, { server: row, tenant, previous: previous?.release });
    const tools = new Map<string, ManifestTool>();
    for (const tool of release?.manifest.tools ?? []) tools.set(tool.id, tool).set(tool.listing.name, tool);

    let closedBecause: string | undefined;
    if (tenant.suspended) closedBecause = 'This tenant is suspended. Ask the operator to lift the suspension.';
    else if (!row.enabled) closedBecause = 'This server is disabled. Ask its admin to enable it.';
    return {
      id: serverId,
      tenantId,
      name: row.name,
      closedBecause,
      timeoutMs: row.timeoutMs,
      limits: [...readLimit('server', row), ...readLimit('tenant', tenant)],
      release,
      tools,
    };
  });
}
