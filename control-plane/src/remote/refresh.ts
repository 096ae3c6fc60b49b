// Reads what an upstream offers now. What differs from the approved manifest becomes a held deployment, which no agent
// sees. Only a server's first manifest serves unasked: whoever chose the URL chose that.
import { hash, randomUUIDv7 } from 'node:crypto';
import { findListingToken } from '@fusegate/platform/accounts';
import { policyOfTenant, readClientCertificate } from '@fusegate/platform/egress';
import { openAddress, survey, type Survey } from '@fusegate/platform/remote';
import type { Remote, Tx } from '@fusegate/prisma';
import { canonicalJson, Fault, type Manifest } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import type { Actor } from '../access/actor.ts';
import { recordChange } from '../audit/change.ts';
import { withPortableSchemas } from '../deploy/portable-schemas.ts';
import type { Deps } from '../deps.ts';
import { toAuthor, UPSTREAM } from '../releases/authors.ts';
import { lockServer, requestRelease, type ReleaseScope } from '../releases/release.ts';

const EVERY_MS = 5 * 60_000;
const FIRST_RETRY_MS = 10_000;

export type RefreshDeps = Pick<Deps, 'db' | 'keyring' | 'egress' | 'lease' | 'notices' | 'now' | 'log'>;

interface Refreshing {
  tenantId: string;
  serverId: string;
  /** Who asked. A change that was rejected is held again only when somebody does. */
  actor?: Actor;
  signal?: AbortSignal;
}

interface Found extends Survey {
  /** Read with a person's own account. */
  isPersonal: boolean;
}

/** Spread by a fifth either way, so that servers made together are not checked together. */
export function nextCheck(nowMs: number, failures: number): Date {
  const waitMs = failures === 0 ? EVERY_MS : Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), EVERY_MS);
  return new Date(nowMs + waitMs * (0.8 + 0.4 * Math.random()));
}

/** The order of a list, or of an object's keys, is no change. */
function digestOf({ tools, prompts, resources, resourceTemplates, warnings, ...rest }: Manifest): string {
  const lists = [tools, prompts, resources, resourceTemplates].map((list = []) => list.map(canonicalJson).sort());
  return hash('sha256', canonicalJson([rest, lists]));
}

async function keepManifest(tx: Tx, scope: ReleaseScope, row: Remote, manifest: Manifest): Promise<string> {
  const { tenantId, serverId } = scope;
  const where = { serverId_hash: { serverId, hash: digestOf(manifest) } };
  const known = await tx.deployment.findUnique({ where, select: { id: true } });
  const id = known?.id ?? randomUUIDv7();
  if (!known) {
    const contents = { bundle: new Uint8Array(), manifest: JSON.stringify(manifest), author: toAuthor(UPSTREAM) };
    await tx.deployment.createMany({ data: { id, tenantId, ...where.serverId_hash, ...contents } });
  }
  const isHeld = (await tx.hold.count({ where: { serverId, deploymentId: id } })) > 0;
  if (id !== row.seenDeploymentId || (scope.actor !== UPSTREAM && !isHeld)) {
    await requestRelease(tx, scope, { deploymentId: id, via: 'deploy' });
    // An upstream that never stops changing must not fill the database.
    await tx.deployment.deleteMany({ where: { serverId, activatedAt: null, id: { not: id } } });
  }
  return id;
}

async function keep(tx: Tx, scope: ReleaseScope, row: Remote, found: Found | Fault): Promise<Partial<Remote>> {
  if (found instanceof Fault) {
    if (row.failures === 0) await recordChange(tx, scope, { type: 'remote.failing', reason: found.code });
    return { error: found.message, failures: row.failures + 1 };
  }
  if (row.failures > 0) await recordChange(tx, scope, { type: 'remote.recovered' });
  const manifest = withPortableSchemas(found.manifest);
  // A person's resources may be their own files, which everyone would be listed. So even the first of them are held.
  if (found.isPersonal && (await tx.deployment.count({ where: { serverId: scope.serverId } })) === 0)
    await keepManifest(tx, scope, row, { ...manifest, resources: [] });
  const seenDeploymentId = await keepManifest(tx, scope, row, manifest);
  return { seenDeploymentId, protocolVersion: found.protocolVersion, error: null, failures: 0 };
}

async function ask(deps: RefreshDeps, row: Remote, signal: AbortSignal | undefined): Promise<Found> {
  const { db, keyring, egress } = deps;
  const { tenantId, serverId } = row;
  const include = { tenant: true, certificate: true };
  const { tenant, certificate, egressHosts } = await db.asTenant(tenantId, (tx) =>
    tx.server.findUniqueOrThrow({ where: { id: serverId }, include }),
  );
  const network = {
    ...policyOfTenant(tenant),
    serverId,
    allowHosts: z.array(z.string()).nullable().parse(egressHosts),
    certificate: certificate ? readClientCertificate(keyring, certificate) : undefined,
  };
  const { url, headers } = openAddress(keyring, row);
  const token = await findListingToken(deps, row);
  const upstream = { url, network, headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) } };
  return { ...(await survey(egress, upstream, signal)), isPersonal: token !== undefined };
}

/** An upstream's failure is no rejection: it is kept as the server's status. */
export async function refreshRemote(deps: RefreshDeps, refreshing: Refreshing): Promise<void> {
  const { db, notices, now } = deps;
  const { tenantId, serverId, actor = UPSTREAM, signal } = refreshing;
  const checkedAt = new Date(now());
  const asked = await db.asTenant(tenantId, (tx) => tx.remote.findUniqueOrThrow({ where: { serverId } }));
  const found = await ask(deps, asked, signal).catch((error: unknown) => {
    if (error instanceof Fault && !signal?.aborted) return error;
    throw error;
  });

  const hasChanged = await db.asTenant(tenantId, async (tx) => {
    await lockServer(tx, serverId);
    const row = await tx.remote.findUniqueOrThrow({ where: { serverId } });
    // Another address, or a later check, has overtaken this one.
    if (row.version !== asked.version || (row.checkedAt && row.checkedAt > checkedAt)) return false;
    const changes = await keep(tx, { tenantId, serverId, actor }, row, found);
    const dueAt = nextCheck(now(), changes.failures ?? 0);
    const updated = await tx.remote.update({ where: { serverId }, data: { ...changes, checkedAt, dueAt } });
    return updated.seenDeploymentId !== row.seenDeploymentId || actor !== UPSTREAM;
  });
  if (hasChanged) await notices.announce(serverId);
}
