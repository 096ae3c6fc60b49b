import { compilePatterns, policySchema, tenantLimitsSchema, type Limit, type Policy } from '@fusegate/platform';
import type { Server as ServerRow } from '@fusegate/prisma';
import { readProvider, type Provider } from '@fusegate/platform/accounts';
import { createCatalog, type Catalog, type Offer } from '../catalog.ts';
import { allowanceOf, type Allowance } from '../policy/allowance.ts';
import { compileScreen, type Screen, type Side } from '../policy/dlp/screen.ts';
import { compileKillSwitches, type WhyClosed } from '../policy/kill-switches.ts';
import { compileLimits, readLimit, type LimitsFor } from '../policy/limits.ts';
import type { Member } from '../virtual/compose.ts';
import { loadRelease, type Release, type ReleaseDeps } from './release.ts';
import type { ReadRows } from './rows.ts';

/** A policy, compiled. */
interface Rules {
  policyJson: string;
  policy: Policy;
  dlp: Record<Side, Screen | undefined>;
}

/** A server, as the call path needs it. */
export interface Server extends Rules {
  id: string;
  tenantId: string;
  name: string;
  kind: ServerRow['kind'];
  timeoutMs: number;
  release: Release | undefined;
  catalog: Catalog;
  /** Where the server acts as each person. */
  provider: Provider | null;
  /** Of a virtual server, by prefix. */
  members?: Map<string, Member>;
  /** Absent while search is off. */
  toolSearch: { isPinned: (offer: Offer) => boolean } | undefined;
  whyClosed: WhyClosed;
  limitsFor: LimitsFor;
  allowance: Allowance;
  /** Until when an admin has asked for arguments and results to be captured. */
  captureUntilMs: number | undefined;
}

function compileRules(policyJson: string): Rules {
  const policy = policySchema.parse(JSON.parse(policyJson));
  const dlp = { arguments: compileScreen(policy.dlp, 'arguments'), results: compileScreen(policy.dlp, 'results') };
  return { policyJson, policy, dlp };
}

export async function loadServer(
  deps: ReleaseDeps & { readRows: ReadRows },
  { tenantId, serverId }: { tenantId: string; serverId: string },
  previous: Server | undefined,
): Promise<Server | undefined> {
  const rows = await deps.readRows(tenantId, serverId);
  if (!rows) return undefined;
  const { server: row, tenant, switches, capture, provider } = rows;
  const release = await loadRelease(deps, rows, previous?.release);

  const { policyJson, policy, dlp } =
    previous?.policyJson === rows.policyJson ? previous : compileRules(rows.policyJson);
  const ownLimitsFor = compileLimits(serverId, policy.limits);
  const { limits: tenantLimits } = tenantLimitsSchema.parse(JSON.parse(rows.tenantPolicyJson));
  const sharedLimits: Limit[] = [
    ...readLimit('server', row),
    ...readLimit('tenant', tenant),
    ...tenantLimits.map((bound): Limit => ({ ...bound, scope: 'tenant', id: tenantId })),
  ];
  return {
    id: serverId,
    tenantId,
    name: row.name,
    kind: row.kind,
    timeoutMs: row.timeoutMs,
    release,
    provider: provider ? readProvider(provider) : null,
    catalog: previous && previous.release === release ? previous.catalog : createCatalog(release?.manifest),
    toolSearch: row.toolSearch ? { isPinned: compilePatterns(row.pinnedTools) } : undefined,
    policyJson,
    policy,
    dlp,
    whyClosed: compileKillSwitches(tenant, row, switches),
    limitsFor: (principalId, offer) => [...ownLimitsFor(principalId, offer), ...sharedLimits],
    allowance: allowanceOf(tenantId),
    captureUntilMs: capture?.until.getTime(),
  };
}
