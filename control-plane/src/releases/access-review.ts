// Who and what can call each tool of a server, by the rules that the gateway applies. Kill switches are left out:
// they suspend a grant and do not end it.
import { setImmediate } from 'node:timers/promises';
import { compilePatterns } from '@fusegate/platform';
import type { Tx } from '@fusegate/prisma';
import type { ManifestTool } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { notFound } from '../access/guard.ts';
import { timeSchema } from '../api/shapes.ts';
import type { Deps } from '../deps.ts';
import { loadOffered } from '../virtual/tools.ts';
import { listWaysIn, type WayIn } from '../virtual/ways-in.ts';

export const granteeSchema = z.object({
  id: z.uuid().describe('Of the token, or of the entry on the access list'),
  kind: z.enum(['token', 'person', 'group', 'issuer']),
  name: z.string(),
  detail: z.string().nullable().describe("A person's address, a group's provider, or the claim that a JWT must hold"),
  patterns: z.array(z.string()),
  readOnly: z.boolean(),
  expiresAt: timeSchema.nullable(),
  lastUsedAt: timeSchema.nullable().describe('Known of tokens only'),
});

/** One with a `way` is a virtual server's, and reaches this server's tools under their names there. */
type Grantee = z.output<typeof granteeSchema> & { way?: WayIn };

interface Review {
  serverName: string;
  grantees: Grantee[];
  /** By name. */
  tools: ManifestTool[];
}

export interface ReviewedTool {
  id: string;
  name: string;
  readOnly: boolean;
  grantees: Grantee[];
}

async function listTokens(tx: Tx, serverId: string, now: Date): Promise<Grantee[]> {
  const tokens = await tx.token.findMany({
    where: { serverId, kind: 'agent', revokedAt: null, OR: [{ expiresAt: null }, { expiresAt: { gt: now } }] },
    select: { id: true, name: true, tools: true, readOnly: true, expiresAt: true, lastUsedAt: true },
    orderBy: { id: 'asc' },
  });
  const patternsSchema = z.array(z.string()).nullable();
  return tokens.map(({ tools, ...token }) => ({
    ...token,
    kind: 'token',
    detail: null,
    patterns: patternsSchema.parse(tools) ?? ['*'],
  }));
}

/** People and providers are global, so this is read outside row-level security. */
async function listEntries(unscoped: Tx, where: { tenantId: string; serverId: string }): Promise<Grantee[]> {
  const entries = await unscoped.accessEntry.findMany({
    where,
    include: { member: { include: { person: true } }, provider: { select: { name: true } }, issuer: true },
    orderBy: { id: 'asc' },
  });
  return entries.flatMap(({ id, tools, readOnly, member, provider, group, issuer, claim, value }): Grantee[] => {
    const grant = { id, patterns: tools, readOnly, expiresAt: null, lastUsedAt: null };
    if (provider) return [{ ...grant, kind: 'group', name: group ?? '', detail: provider.name }];
    if (issuer) return [{ ...grant, kind: 'issuer', name: issuer.issuer, detail: claim && `${claim} = ${value}` }];
    if (!member || member.person.disabled) return [];
    return [{ ...grant, kind: 'person', name: member.person.name, detail: member.person.email }];
  });
}

export async function loadReview({ db, now }: Deps, tenantId: string, serverId: string): Promise<Review> {
  const { serverName, ways, tools } = await db.asTenant(tenantId, async (tx) => {
    const server = await tx.server.findUnique({ where: { id: serverId } });
    if (!server) throw notFound('server');
    const { tools: offered = [] } = (await loadOffered(tx, serverId)) ?? {};
    return { serverName: server.name, ways: await listWaysIn(tx, serverId), tools: offered };
  });
  const listGrantees = async (id: string): Promise<Grantee[]> => [
    ...(await listEntries(db.unscoped, { tenantId, serverId: id })),
    ...(await db.asTenant(tenantId, (tx) => listTokens(tx, id, new Date(now())))),
  ];
  const grantees = await listGrantees(serverId);
  for (const way of ways) {
    for (const grantee of await listGrantees(way.id))
      grantees.push({ ...grantee, way, detail: [grantee.detail, `through ${way.name}`].filter(Boolean).join(', ') });
  }
  return {
    serverName,
    grantees,
    tools: tools.toSorted((a, b) => (a.listing.name < b.listing.name ? -1 : 1)),
  };
}

/** Lets calls through after each tool, since there may be thousands of tools and of grants. */
export async function* reviewTools(tools: ManifestTool[], grantees: Grantee[]): AsyncGenerator<ReviewedTool> {
  const grants = grantees.map((grantee) => ({ grantee, matches: compilePatterns(grantee.patterns) }));
  for (const { id, listing } of tools) {
    const tool = { id, name: listing.name, readOnly: listing.annotations?.readOnlyHint === true };
    const allowed = grants.filter(
      ({ grantee, matches }) =>
        (tool.readOnly || !grantee.readOnly) &&
        (grantee.way ? grantee.way.aliases.get(tool.name)?.some(matches) : matches(tool)),
    );
    yield { ...tool, grantees: allowed.map(({ grantee }) => grantee) };
    await setImmediate();
  }
}
