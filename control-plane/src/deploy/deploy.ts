import { randomUUIDv7 } from 'node:crypto';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Prisma } from '@fusegate/prisma';
import { applyUploadClaims } from '@fusegate/sandbox';
import type { DeployReply } from '@fusegate/sdk/contracts';
import type { ServerScope } from '../access/guard.ts';
import { serverUrl } from '../api/servers.ts';
import type { Deps } from '../deps.ts';
import { toAuthor } from '../releases/authors.ts';
import { warnOfRelease } from '../releases/credentials.ts';
import { loadManifest, lockServer, requestRelease, requireHosted } from '../releases/release.ts';
import { withPortableSchemas } from './portable-schemas.ts';

export interface Bundle {
  script: string;
  hash: string;
  commit?: string;
  /** Gzipped. */
  sourceMap?: Uint8Array<ArrayBuffer>;
  /** What the published CLI says of its own bundle. */
  claims?: { tools: unknown; manifest: unknown };
}

const REPLIES = {
  unchanged: { status: 'restored', message: 'This bundle is already serving.' },
  activated: { status: 'deployed', message: 'This bundle is now serving.' },
  held: { status: 'held', message: 'This bundle is held, and will not serve until someone else approves it.' },
} as const;

/** Nothing is stored until the bundle has booted, so one that cannot leaves the active deployment serving. */
async function boot({ sandbox }: Deps, scope: ServerScope, bundle: Bundle): Promise<Prisma.DeploymentCreateManyInput> {
  const { actor, tenantId, serverId } = scope;
  const { script, hash, commit, claims } = bundle;
  const booted = await sandbox.inspect(tenantId, script);
  const manifest = JSON.stringify(withPortableSchemas(claims ? applyUploadClaims(booted, claims) : booted));
  const packed = await promisify(gzip)(script);
  return { id: randomUUIDv7(), tenantId, serverId, hash, commit, author: toAuthor(actor), bundle: packed, manifest };
}

export async function deploy(deps: Deps, scope: ServerScope, bundle: Bundle): Promise<DeployReply> {
  const { tenantId, serverId } = scope;
  const { hash, sourceMap } = bundle;
  requireHosted(await deps.db.asTenant(tenantId, (tx) => tx.server.findUniqueOrThrow({ where: { id: serverId } })));
  // A known bundle keeps its manifest, or a second upload could change what an approver has read.
  const isKnown = await deps.db.asTenant(tenantId, (tx) => tx.deployment.count({ where: { serverId, hash } }));
  const data = isKnown ? [] : [await boot(deps, scope, bundle)];

  const reply = await deps.db.asTenant(tenantId, async (tx) => {
    const server = await lockServer(tx, serverId);
    await tx.deployment.createMany({ data, skipDuplicates: true });
    // Editing a comment moves lines and leaves the script as it was.
    const where = { serverId_hash: { serverId, hash } };
    const { id } = await tx.deployment.update({ where, data: { sourceMap }, select: { id: true } });
    const { status, counts } = await requestRelease(tx, scope, { deploymentId: id, via: 'deploy' });
    const warnings = await warnOfRelease(tx, serverId, await loadManifest(tx, id));
    return {
      ...REPLIES[status],
      deployment_id: id,
      server_id: serverId,
      server_name: server.name,
      url: serverUrl(deps, serverId),
      changes: counts,
      // The published CLI prints warnings, and takes every status but "restored" for a success.
      warnings: status === 'held' ? [REPLIES.held.message, ...warnings] : warnings,
    };
  });
  await deps.notices.announce(serverId);
  return reply;
}
